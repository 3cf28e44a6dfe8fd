package debconf

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/brinemesh/brine/internal/builtin/file"
	"github.com/brinemesh/brine/internal/files/fetch"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/linefile"
	"github.com/brinemesh/brine/internal/host/systool"
	"github.com/brinemesh/brine/internal/lang/value"
)

// answer is one line of selections.
type answer struct{ pkg, question, kind, text string }

// newAnswer spells a value as debconf does, and refuses what would not make one line.
func newAnswer(pkg, question, kind string, v value.Value) (answer, error) {
	text := value.Text(v)
	switch {
	case kind == "boolean":
		saysNo := strings.EqualFold(text, "false") || strings.EqualFold(text, "no")
		text = strconv.FormatBool(value.Truth(v) && !saysNo)
	case value.IsNone(v):
		text = ""
	}

	if strings.HasSuffix(text, `\`) {
		return answer{}, function.BadArgument("an answer cannot end in a backslash")
	}
	if err := function.CheckWords("each of package, question and type", pkg, question, kind); err != nil {
		return answer{}, err
	}
	return answer{pkg, question, kind, text}, function.CheckLine("an answer", text)
}

// parseAnswers reads selections. It skips comments, and lines of fewer than three words.
func parseAnswers(selections string) []answer {
	var answers []answer
	for _, line := range linefile.SplitLines(strings.ReplaceAll(selections, "\\\n", "")) {
		var a answer
		a.pkg, line = cutWord(line)
		a.question, line = cutWord(line)
		a.kind, a.text = cutWord(line)

		if a.kind != "" && a.pkg[0] != '#' {
			answers = append(answers, a)
		}
	}
	return answers
}

// cutWord returns the first word, and what follows the one blank after it. Further blanks belong to an answer.
func cutWord(line string) (word, rest string) {
	line = strings.TrimLeft(line, " \t")
	end := strings.IndexAny(line, " \t")
	if end < 0 {
		return line, ""
	}
	return line[:end], line[end+1:]
}

// currentAnswers returns all that debconf holds.
func currentAnswers(ctx context.Context) ([]answer, error) {
	output, err := systool.Command{Args: []string{"debconf-get-selections"}}.Output(ctx)
	if err != nil {
		return nil, fmt.Errorf("read the answers, which takes the package debconf-utils: %w", err)
	}
	return parseAnswers(output), nil
}

// loadSelections checks selections, and then gives them to debconf.
func loadSelections(ctx context.Context, selections string) error {
	for _, args := range [][]string{{"debconf-set-selections", "--checkonly"}, {"debconf-set-selections"}} {
		command := systool.Command{Args: args, Stdin: selections + "\n"}
		if _, err := command.Output(ctx); err != nil {
			return err
		}
	}
	return nil
}

func setAnswers(ctx context.Context, answers ...answer) error {
	var selections strings.Builder
	for _, a := range answers {
		fmt.Fprintln(&selections, a.pkg, a.question, a.kind, a.text)
	}
	return loadSelections(ctx, selections.String())
}

// readSelections returns a file of selections, rendered unless engine is empty.
func readSelections(c *function.Call, url, saltenv, engine string, vars *value.Dict) (string, error) {
	source, err := fetch.Get(c, fetch.Request{URL: url, Saltenv: saltenv})
	if err != nil {
		return "", err
	}
	return file.Render(c, source, saltenv, engine, vars)
}
