// Package command holds brine's commands: their flags, and how they print.
package command

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/brinemesh/brine/cmd/brine/internal/cmdline"
	"github.com/brinemesh/brine/cmd/brine/internal/output"
	"github.com/brinemesh/brine/internal/daemon/version"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/passwd"
	"github.com/brinemesh/brine/internal/lang/suggest"
)

// Exit statuses. Those that Salt has are Salt's.
const (
	exitFailed      = 1
	exitNoTargets   = 2
	exitIncomplete  = 42
	exitUsage       = 64
	exitInterrupted = 130
	exitNoFunction  = 255
)

// saltNames maps each of Salt's names for the binary to the command that it runs.
var saltNames = map[string]string{
	"salt": "exec", "salt-call": "call", "salt-run": "run", "salt-key": "key",
	"salt-master": "controller", "salt-minion": "agent", "salt-cp": "cp",
	"salt-syndic": "syndic", "salt-proxy": "proxy", "salt-api": "api",
}

// Streams are a process's standard streams.
type Streams struct {
	In       io.Reader
	Out, Err io.Writer
}

// program is one run of the command line.
type program struct {
	Streams
	// name is the name under which the binary was started. Under a Salt name, exit statuses are Salt's.
	name   string
	asSalt bool
}

// exit ends the program with a status, after printing its error if it has one.
type exit struct {
	status int
	err    error
}

func (e exit) Error() string { return fmt.Sprintf("exit status %d: %v", e.status, e.err) }

func usageError(format string, args ...any) error {
	return exit{exitUsage, fmt.Errorf(format, args...)}
}

// Run runs a command line and returns its exit status. Ending ctx is Ctrl-C.
func Run(ctx context.Context, args []string, streams Streams) int {
	p := &program{Streams: streams, name: strings.TrimSuffix(filepath.Base(args[0]), ".exe")}
	words := args[1:]
	if command, ok := saltNames[p.name]; ok {
		p.asSalt, words = true, append([]string{command}, words...)
	} else {
		p.name = "brine"
	}

	err := p.run(ctx, words)
	status := 0
	if ended, ok := errors.AsType[exit](err); ok {
		status, err = ended.status, ended.err
	} else if err != nil {
		status = exitFailed
	}
	if err != nil {
		fmt.Fprintf(p.Err, "%s: %s\n", p.name, output.Sanitize(err.Error()))
	}
	return status
}

func (p *program) commands() []*cli.Command {
	commands := []*cli.Command{
		withLogin(p.execCommand()),
		p.callCommand(),
		withLogin(p.runCommand()),
		withLogin(p.keyCommand()),
		withLogin(p.cpCommand()),
		withLogin(p.filesCommand()),
		withLogin(p.jobsCommand()),
		withLogin(p.eventsCommand()),
		withLogin(p.statusCommand()),
		withLogin(p.tokenCommand()),
		withLogin(p.userCommand()),
		p.controllerCommand(),
		p.agentCommand(),
		p.syndicCommand(),
		p.proxyCommand(),
		p.apiCommand(),
		p.checkCommand(),
		p.backupCommand(),
		p.restoreCommand(),
		p.storeCommand(),
		p.demoCommand(),
		p.completionCommand(),
		p.manCommand(),
	}

	for _, command := range commands {
		if saltNameOf([]string{command.Name}) != "" {
			addSaltFlags(command)
		}
	}
	return commands
}

func (p *program) root() *cli.Command {
	root := &cli.Command{Subcommands: p.commands()}
	p.addCommonParts(root)
	return root
}

// addCommonParts gives a command, and all below it, the flags and the handling of mistakes that they share.
func (p *program) addCommonParts(command *cli.Command) {
	command.Flags = append(command.Flags, withoutTaken(commonFlags(), command.Flags)...)
	command.HideHelpCommand = true
	command.OnUsageError = func(_ *cli.Context, err error, _ bool) error { return exit{exitUsage, err} }
	if command.Action == nil {
		command.Action = p.explainCommands
	}

	for _, sub := range command.Subcommands {
		p.addCommonParts(sub)
	}
}

func (p *program) run(ctx context.Context, words []string) error {
	root := p.root()
	if len(words) > 0 && words[0] == completeWord {
		return p.complete(ctx, root, words[1:])
	}
	if len(words) > 0 && words[0] == "help" {
		words = append(words[1:], "--help")
	}
	line, err := cmdline.Parse(root, words)
	if err == nil && line.OpenFlag == "" {
		if err := p.addStdin(root, &line); err != nil {
			return err
		}
	}
	switch {
	case len(line.Path) == 0 && len(line.Arguments) > 0:
		return noSuchCommand(line.Arguments[0], root.Subcommands)
	case err != nil:
		return exit{exitUsage, err}
	case line.OpenFlag != "":
		return usageError("--%s needs a value", line.OpenFlag)
	case slices.Contains(line.Flags, "--version"):
		return p.printVersion()
	case slices.Contains(line.Flags, "--versions-report"):
		_, err := fmt.Fprintln(p.Out, version.Report())
		return err
	case slices.Contains(line.Flags, "--help"):
		line.Flags, line.Arguments = []string{"--help"}, nil
	default:
		if err := addSaltfile(&line); err != nil {
			return err
		}
		// The parser is slow with many flags, so it gets only those that the line has.
		if len(line.Command.Subcommands) == 0 {
			line.Command.Flags, root.Flags = line.Given(), nil
		}
	}

	app := &cli.App{
		Name: "brine", HelpName: "brine", Usage: summary,
		Commands: root.Subcommands, Flags: root.Flags, Action: root.Action, HideHelpCommand: true, HideVersion: true,
		Reader: p.In, Writer: p.Out, ErrWriter: p.Err, ExitErrHandler: func(*cli.Context, error) {},
		DisableSliceFlagSeparator: true,
	}
	return app.RunContext(ctx, append([]string{p.name}, line.Words()...))
}

func noSuchCommand(name string, commands []*cli.Command) error {
	var names []string
	for _, command := range commands {
		names = append(names, command.Name)
	}
	return usageError("there is no command %q.%s", name, suggest.Hint(name, names))
}

// explainCommands is the action of a command that only has subcommands.
func (p *program) explainCommands(c *cli.Context) error {
	if c.NArg() > 0 {
		return noSuchCommand(c.Args().First(), c.Command.Subcommands)
	}
	return errors.Join(cli.ShowSubcommandHelp(c), exit{status: exitUsage})
}

func (p *program) printVersion() error {
	text := "brine " + version.Brine()
	if p.asSalt {
		// Scripts take the second word for Salt's version.
		text = fmt.Sprintf("%s %s (%s)", p.name, version.Salt, text)
	}
	_, err := fmt.Fprintln(p.Out, text)
	return err
}

// retcodeOf leaves out, under a Salt name, the failures that Salt reports as successes.
func (p *program) retcodeOf(retcode int) int {
	if p.asSalt && retcode == function.RetcodeSoftFailure {
		return 0
	}
	return retcode
}

// wantArguments fails unless the command has between least and most arguments.
func wantArguments(c *cli.Context, least, most int) error {
	if n := c.NArg(); n < least || n > most {
		return usageError("usage: %s", strings.TrimSpace(c.Command.HelpName+" [options] "+c.Command.ArgsUsage))
	}
	return nil
}

// userName is who a job is recorded under.
func userName() string {
	if sudoer := os.Getenv("SUDO_USER"); sudoer != "" {
		return "sudo_" + sudoer
	}
	if account, err := passwd.Current(context.Background()); err == nil {
		return account.Name
	}
	return "uid " + strconv.Itoa(os.Getuid())
}
