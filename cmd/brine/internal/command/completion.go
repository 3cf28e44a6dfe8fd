package command

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/brinemesh/brine/cmd/brine/internal/cmdline"
	"github.com/brinemesh/brine/cmd/brine/internal/output"
	"github.com/brinemesh/brine/internal/builtin"
	"github.com/brinemesh/brine/internal/daemon/config"
	"github.com/brinemesh/brine/internal/protocol/admin"
	"github.com/brinemesh/brine/internal/protocol/bus"
	"github.com/brinemesh/brine/internal/protocol/jobs"
)

const (
	// completeWord is the hidden command that the scripts call, with the words up to the cursor.
	completeWord      = "__complete"
	completionTimeout = time.Second
)

var completionScripts = map[string]string{
	"bash": `_brine() {
  local line=${COMP_LINE:0:COMP_POINT} words word
  read -ra words <<<"$line"
  [[ $line == *' ' ]] && words+=('')
  COMPREPLY=()
  while IFS= read -r word; do
    printf -v word %q "${word#--*=}"
    COMPREPLY+=("$word")
  done < <(brine __complete "${words[@]:1}" 2>/dev/null)
}
complete -o default -F _brine brine
`,
	"zsh": `#compdef brine
_brine() {
  local -a found=(${(f)"$(brine __complete "${(@)words[2,CURRENT]}" 2>/dev/null)"})
  if (( $#found )); then compadd -a found; else _files; fi
}
if [[ $funcstack[1] == _brine ]]; then _brine; else compdef _brine brine; fi
`,
	"fish": `complete -c brine -a '(brine __complete (commandline -opc)[2..] (commandline -ct | string collect -a) 2>/dev/null)'
`,
}

func (p *program) completionCommand() *cli.Command {
	return &cli.Command{
		Name: "completion", Usage: "print a shell's completion script: source <(brine completion bash)",
		ArgsUsage: "bash|zsh|fish",
		Action: func(c *cli.Context) error {
			script, known := completionScripts[c.Args().First()]
			if !known {
				return usageError("name a shell: bash, zsh or fish")
			}
			_, err := fmt.Fprint(p.Out, script)
			return err
		},
	}
}

func (p *program) complete(ctx context.Context, root *cli.Command, words []string) error {
	if len(words) == 0 {
		words = []string{""}
	}

	partial, prefix := words[len(words)-1], ""
	line, _ := cmdline.Parse(root, words[:len(words)-1]) // what could be read is enough
	if flag, _, ok := strings.Cut(partial, "="); ok && strings.HasPrefix(flag, "--") {
		line.OpenFlag = flag[len("--"):]
		prefix = flag + "="
	}

	ctx, cancel := context.WithTimeout(ctx, completionTimeout)
	defer cancel()

	for _, candidate := range candidates(ctx, line, partial) {
		candidate = prefix + output.Sanitize(candidate)
		if strings.HasPrefix(candidate, partial) {
			fmt.Fprintln(p.Out, candidate)
		}
	}
	return nil
}

// candidates returns the words that may come next on a line.
func candidates(ctx context.Context, line cmdline.Line, partial string) (names []string) {
	position := fmt.Sprintf("%s/%d", strings.Join(line.Path, " "), len(line.Arguments))
	wantsKey := slices.Contains([]string{"accept", "reject", "delete", "finger", "print"}, line.OpenFlag)
	wantsTarget := line.OpenFlag == "" && position == "exec/0" && !strings.HasPrefix(partial, "-")

	switch {
	case line.OpenFlag == "out":
		return output.Names()
	case wantsKey, wantsTarget:
		for _, key := range askQuietly(ctx, line, admin.OpListKeys, struct{}{}).Keys {
			if wantsKey || key.State == admin.Accepted {
				names = append(names, key.ID)
			}
		}
	case line.OpenFlag != "":
		// Nothing is known of the other flags' values.
	case strings.HasPrefix(partial, "-"):
		return line.FlagNames()
	case position == "exec/1", position == "call/0":
		return builtin.Functions().Names()
	case position == "run/0":
		return slices.Sorted(maps.Keys(askQuietly(ctx, line, admin.OpListRunners, struct{}{})))
	case position == "completion/0":
		return slices.Sorted(maps.Keys(completionScripts))
	case line.Command.ArgsUsage == "JID" && len(line.Arguments) == 0:
		for _, summary := range askQuietly(ctx, line, jobs.OpList, jobs.Filter{}) {
			names = append(names, string(summary.ID))
		}
	case len(line.Arguments) == 0:
		for _, command := range line.Command.Subcommands {
			names = append(names, command.Name)
		}
	}

	return names
}

// askQuietly returns the zero Reply if the mesh cannot be asked.
func askQuietly[Request, Reply any](
	ctx context.Context, line cmdline.Line, op bus.ControlOp[Request, Reply], request Request,
) (reply Reply) {
	source := config.Source{Client: true}
	for _, flag := range line.Flags {
		if dir, ok := strings.CutPrefix(flag, "--config-dir="); ok {
			source.Dir = dir
		}
	}

	settings, err := config.LoadController(source)
	if err != nil {
		return reply
	}

	credentials, err := readCredentials("", settings)
	if err != nil {
		return reply
	}

	control, err := credentials.Control(ctx)
	if err != nil {
		return reply
	}
	defer control.Conn.Close()

	reply, _ = op.Call(ctx, control, request)
	return reply
}
