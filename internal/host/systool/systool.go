// Package systool is the one way to run the machine's tools.
//
// A tool runs as the user and under the umask that its context carries, in the C locale, and is killed with all that it
// started when the context ends. Its arguments and output are never logged. Every user of the machine can read a
// command line, so a secret goes in Command.Stdin, Command.Env or Command.Secrets.
//
// Tests replace the tools with package systooltest. Everything here is safe for concurrent use.
package systool

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/brinemesh/brine/internal/host/process"
)

// ErrNotInstalled is wrapped by the error for a tool that cannot be found.
var ErrNotInstalled = errors.New("is not installed")

// Result is how a tool ended.
type Result struct {
	// Code is the exit status, or minus the number of the signal that ended the tool.
	Code           int
	Stdout, Stderr string
}

// ExitError is a tool's own report of failure.
type ExitError struct {
	Tool, Message string
	Code          int
}

func (e *ExitError) Error() string {
	return fmt.Sprintf("%s failed with status %d: %s", e.Tool, e.Code, e.Message)
}

// Exited reports whether err is a tool's exit with this status.
func Exited(err error, code int) bool {
	exit, ok := errors.AsType[*ExitError](err)
	return ok && exit.Code == code
}

// Err returns nil for status zero, and otherwise an *ExitError with the tool's complaint.
func (r Result) Err(tool string) error {
	if r.Code == 0 {
		return nil
	}
	return &ExitError{Tool: tool, Message: strings.TrimSpace(cmp.Or(r.Stderr, r.Stdout)), Code: r.Code}
}

// Run runs a tool, and returns its output without the final newline. A status other than zero is an *ExitError.
func Run(ctx context.Context, args ...string) (string, error) {
	output, err := Command{Args: args}.Output(ctx)
	return strings.TrimRight(output, "\r\n"), err
}

// RunAs runs a tool as a user, or as the context's user if the name is empty.
func RunAs(ctx context.Context, user string, args ...string) error {
	_, err := Command{Args: args, User: user}.Output(ctx)
	return err
}

// Output is Command.Output for a process.Command, whose Env is added to this process's variables.
func Output(ctx context.Context, command process.Command) (string, error) {
	return Command{
		Args: command.Args, Dir: command.Dir, Env: command.Env, Umask: command.Umask, Stdin: string(command.Stdin),
		Timeout: command.Timeout, MergeStderr: command.MergeStderr, Live: command.Live, Account: command.Account,
	}.Output(ctx)
}

// Which returns the path of a tool, looking in PATH and then in the system's usual folders.
func Which(ctx context.Context, tool string) (path string, found bool) {
	return machineOf(ctx).Which(tool)
}

// Installed reports whether Which finds a tool.
func Installed(ctx context.Context, tool string) bool {
	_, found := Which(ctx, tool)
	return found
}

// SystemdRuns reports whether systemd started this machine.
func SystemdRuns() bool {
	info, err := os.Stat("/run/systemd/system")
	return err == nil && info.IsDir()
}

// Environ returns the variables of this process that a child may inherit.
func Environ() []string {
	env := []string{}
	for _, entry := range os.Environ() {
		// A child that used systemd's socket would speak for the agent.
		if !strings.HasPrefix(entry, "NOTIFY_SOCKET=") {
			env = append(env, entry)
		}
	}
	return env
}
