package systool

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/rs/zerolog"

	"github.com/brinemesh/brine/internal/host/process"
)

// Command describes one run of a tool.
type Command struct {
	// Args is the tool and its arguments. The tool is found by Which, unless Env sets PATH.
	Args []string
	// Dir is entered before the user is taken on, so the user need not be able to reach it.
	Dir string
	// Env holds NAME=value entries, which are added to Environ and LC_ALL=C.
	Env []string
	// CleanEnv leaves out Environ and LC_ALL=C.
	CleanEnv bool
	// User replaces the context's user. The tool gets that user's HOME, USER and LOGNAME, unless Env sets them.
	User string
	// Account replaces User, for a caller that has looked it up already.
	Account *process.Account
	// Umask replaces the context's umask.
	Umask *fs.FileMode
	Stdin string
	// Secrets maps a placeholder, such as "{password}", to a secret. Each secret is put in a file that only the tool's
	// user can read, for as long as the tool runs. The file's path replaces the placeholder in Args and Env.
	Secrets map[string]string
	// Timeout is zero for none. When it passes, the error wraps process.ErrTimeout.
	Timeout time.Duration
	// MergeStderr sends standard error to Result.Stdout, in the order written.
	MergeStderr bool
	// Live, if set, gets a copy of the output as it comes.
	Live io.Writer
	// Sheltered is for a tool that does harm if it is stopped half way, such as a package manager. It runs to its end
	// even if its job is killed. It cannot have Stdin, Secrets, Timeout, MergeStderr or Live.
	Sheltered bool
}

// Output runs the tool and returns all its standard output, even if it fails.
// A status other than zero is an *ExitError.
func (c Command) Output(ctx context.Context) (string, error) {
	result, err := c.Result(ctx)
	if err != nil {
		return result.Stdout, err
	}

	complaint := Result{Code: result.Code, Stdout: c.mask(result.Stdout), Stderr: c.mask(result.Stderr)}
	return result.Stdout, complaint.Err(c.Args[0])
}

// Result runs the tool and returns how it ended, whatever its status.
// An error means that the tool could not be started, or was killed by its timeout or its context.
func (c Command) Result(ctx context.Context) (Result, error) {
	run := machineOf(ctx).Run
	if c.Sheltered {
		if c.Stdin != "" || len(c.Secrets) > 0 || c.Timeout != 0 || c.MergeStderr || c.Live != nil {
			return Result{}, errors.New("a sheltered tool takes no input, secrets or timeout, and has plain output")
		}
		run = machineOf(ctx).RunSheltered
	}

	command, err := c.prepare(ctx)
	if err != nil {
		return Result{}, err
	}
	removeSecrets, err := placeSecrets(&command, c.Secrets)
	if err != nil {
		return Result{}, fmt.Errorf("hand a secret to %s: %w", c.Args[0], err)
	}
	defer removeSecrets()

	ended, err := run(ctx, command)
	zerolog.Ctx(ctx).Debug().Str("program", c.Args[0]).Int("status", ended.ExitCode).Msg("ran a tool")
	return Result{Code: ended.ExitCode, Stdout: string(ended.Stdout), Stderr: string(ended.Stderr)}, c.explain(err)
}

// Start runs the tool in the background, without input or output. It outlives its job.
func (c Command) Start(ctx context.Context) (pid int, err error) {
	if c.Stdin != "" || len(c.Secrets) > 0 {
		return 0, errors.New("a tool in the background takes no input or secrets")
	}

	command, err := c.prepare(ctx)
	if err != nil {
		return 0, err
	}
	pid, err = Spawn(ctx, command)
	return pid, c.explain(err)
}

// prepare finds the tool, and settles its user, umask and environment.
func (c Command) prepare(ctx context.Context) (process.Command, error) {
	if len(c.Args) == 0 {
		return process.Command{}, errors.New("the command is empty")
	}
	command := process.Command{
		Args: slices.Clone(c.Args), Dir: c.Dir, Account: c.Account, Umask: c.Umask, Stdin: []byte(c.Stdin),
		Timeout: c.Timeout, MergeStderr: c.MergeStderr, Live: c.Live,
	}

	tool := c.Args[0]
	setsPath := slices.ContainsFunc(c.Env, func(entry string) bool { return strings.HasPrefix(entry, "PATH=") })
	if filepath.Base(tool) == tool && !setsPath {
		path, found := Which(ctx, tool)
		if !found {
			return process.Command{}, c.explain(process.ErrNoProgram)
		}
		command.Args[0] = path
	}

	if c.User != "" {
		ctx = WithUser(ctx, c.User)
	}
	command, err := applyContext(ctx, command)
	if err != nil {
		return process.Command{}, err
	}

	command.Env = []string{}
	if !c.CleanEnv {
		command.Env = append(Environ(), "LC_ALL=C")
	}
	if command.Account != nil {
		command.Env = append(command.Env, command.Account.Identity()...)
	}
	command.Env = append(command.Env, c.Env...)
	return command, nil
}

// explain words the error for a missing tool.
func (c Command) explain(err error) error {
	if errors.Is(err, process.ErrNoProgram) {
		return fmt.Errorf("the program %s %w", c.Args[0], ErrNotInstalled)
	}
	return err
}

// Exec runs a command that a user wrote, and so leaves its environment and the search for its program as they are.
// It is process.Run with the context's user and umask, where the command has none of its own.
func Exec(ctx context.Context, command process.Command) (process.Result, error) {
	command, err := applyContext(ctx, command)
	if err != nil {
		return process.Result{}, err
	}
	return machineOf(ctx).Run(ctx, command)
}

// Spawn is Exec for a command that runs in the background and outlives its job.
func Spawn(ctx context.Context, command process.Command) (pid int, err error) {
	if ctx.Err() != nil {
		return 0, context.Cause(ctx)
	}

	command, err = applyContext(ctx, command)
	if err != nil {
		return 0, err
	}
	return machineOf(ctx).Start(command)
}

// applyContext gives a command the context's user and umask, unless it has its own.
func applyContext(ctx context.Context, command process.Command) (process.Command, error) {
	if mask, set := Umask(ctx); set && command.Umask == nil {
		command.Umask = &mask
	}
	if command.Account != nil || User(ctx) == "" {
		return command, nil
	}

	account, err := machineOf(ctx).LookupAccount(ctx, User(ctx))
	command.Account = account
	return command, err
}
