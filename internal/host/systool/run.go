// Package systool runs the machine's tools. It is safe for concurrent use.
package systool

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/rs/zerolog"

	"github.com/brinemesh/brine/internal/host/fileops"
	"github.com/brinemesh/brine/internal/host/process"
)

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

// Run runs a tool, and returns its output without the final newline.
func Run(ctx context.Context, args ...string) (string, error) {
	output, err := Output(ctx, process.Command{Args: args})
	return strings.TrimRight(output, "\r\n"), err
}

// RunAs runs a tool as a user, or as this process if the name is empty.
func RunAs(ctx context.Context, user string, args ...string) (err error) {
	command := process.Command{Args: args}
	if user != "" {
		if command.Account, err = process.LookupAccount(ctx, user, ""); err != nil {
			return err
		}
	}
	_, err = Output(ctx, command)
	return err
}

// Output runs a command in the C locale, with command.Env added to this
// process's variables. A status other than zero is an *ExitError.
func Output(ctx context.Context, command process.Command) (string, error) {
	tool := command.Args[0]
	path, found := process.Which(tool)
	if !found {
		return "", fmt.Errorf("the program %s is not installed", tool)
	}
	command.Args = append([]string{path}, command.Args[1:]...)
	command.Env = append(append(os.Environ(), "LC_ALL=C"), command.Env...)
	result, err := process.Run(ctx, command)
	// Its arguments and output may hold secrets.
	zerolog.Ctx(ctx).Debug().Str("program", tool).Int("status", result.ExitCode).Msg("ran a tool")
	if err == nil && result.ExitCode != 0 {
		err = &ExitError{tool, strings.TrimSpace(cmp.Or(string(result.Stderr), string(result.Stdout))), result.ExitCode}
	}
	return string(result.Stdout), err
}

// SystemdRuns reports whether systemd started this machine.
func SystemdRuns() bool { return fileops.IsDir("/run/systemd/system") }
