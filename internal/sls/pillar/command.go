package pillar

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"runtime"
	"strings"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/process"
	"github.com/brinemesh/brine/internal/lang/value"
)

// idVariable is the environment variable through which a command gets the agent's id.
const idVariable = "BRINE_AGENT_ID"

// command is the Source that parses what a shell command prints.
type command struct {
	format string
	parse  func(output []byte) (value.Value, error)
}

type commandConfig struct {
	Command string `arg:"command"`
}

func (s command) Fetch(c *function.Call, config value.Value, _ *value.Dict) (*value.Dict, error) {
	args, err := bindConfig[commandConfig](config)
	if err != nil {
		return nil, err
	}

	script := args.Command
	switch {
	case runtime.GOOS == "windows":
		return nil, errors.New("it needs a Unix shell")
	case strings.HasPrefix(c.Env.ID, "-") && strings.Contains(script, "%s"):
		return nil, errors.New("the agent's id begins with a dash, and the command would take it for an option")
	}

	result, err := process.Run(c.Ctx, process.Command{
		Shell:  "/bin/sh",
		Script: referToID(script),
		Env:    append(os.Environ(), idVariable+"="+c.Env.ID),
	})
	if err != nil {
		return nil, err
	}
	if result.ExitCode != 0 {
		stderr := bytes.TrimSpace(result.Stderr)
		return nil, fmt.Errorf("the command ended with status %d: %.1000s", result.ExitCode, stderr)
	}

	data, err := s.parse(result.Stdout)
	if err != nil {
		return nil, fmt.Errorf("the command did not print %s", s.format) // the parser's error may quote a secret
	}

	dict, ok := data.(*value.Dict)
	if !ok && value.Truth(data) {
		return nil, fmt.Errorf("the command printed a %s, not a dictionary", data.TypeName())
	}
	return dict, nil
}

// referToID replaces each %s with the variable that holds the id, quoted to suit
// its place. The id is never part of the script, so the shell never parses it.
func referToID(script string) string {
	const reference = "${" + idVariable + "}"
	referenceWithin := map[byte]string{
		'(':  `"` + reference + `"`,
		'"':  reference,
		'\'': `'"` + reference + `"'`,
	}
	var out strings.Builder

	// open holds the quotes and parentheses that are not closed yet, the innermost last.
	open := []byte{'('}
	for i := 0; i < len(script); i++ {
		char, within, length := script[i], open[len(open)-1], 1
		closesQuote := char == within && char != '('
		closesParenthesis := char == ')' && within == '(' && len(open) > 1

		switch {
		case strings.HasPrefix(script[i:], "%s"):
			out.WriteString(referenceWithin[within])
			i++
			continue
		case closesQuote, closesParenthesis:
			open = open[:len(open)-1]
		case within == '\'':
			// Nothing else is special between single quotes.
		case char == '\\' && i+1 < len(script):
			length = 2
		case strings.HasPrefix(script[i:], "$("):
			open, length = append(open, '('), 2
		case within == '(' && strings.IndexByte(`"'(`, char) >= 0:
			open = append(open, char)
		}

		out.WriteString(script[i : i+length])
		i += length - 1
	}

	return out.String()
}

// bindConfig reads an ext_pillar entry as Salt does: a mapping as keywords,
// a list as arguments, and anything else as one argument.
func bindConfig[A any](config value.Value) (A, error) {
	if keywords, isDict := config.(*value.Dict); isDict {
		return function.Bind[A](nil, keywords)
	}
	if items, isList := value.Sequence(config); isList {
		return function.Bind[A](items, nil)
	}
	return function.Bind[A]([]value.Value{config}, nil)
}
