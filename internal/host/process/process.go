// Package process runs commands for jobs.
//
// A command runs in a session of its own. When its context ends, its timeout
// passes or it prints more than MaxOutput, every process that it started is
// killed. When it exits by itself, whatever it left running is left alone.
// Everything here is safe for concurrent use.
package process

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"slices"
	"time"
)

// MaxOutput is the most that a command may print, on both streams together.
const MaxOutput = 64 << 20

// lingerTimeout is how long output is still collected after a command has
// exited, if a process that it left behind keeps the pipes open.
const lingerTimeout = 2 * time.Second

// markerName is the environment variable by which a command's descendants are
// recognised once they have left both its session and their parents.
const markerName = "BRINE_COMMAND_ID"

// The reasons for which Run kills a command, besides the end of its context.
var (
	ErrTimeout       = errors.New("the command timed out")
	ErrTooMuchOutput = fmt.Errorf(
		"the command printed more than %d MiB, the limit of one return, and was killed", MaxOutput>>20)
)

// ErrNoAccount is LookupAccount's error for a user or a group that does not exist.
var ErrNoAccount = errors.New("is not available")

// Identity returns the variables that tell a program who its user is.
func (a *Account) Identity() []string {
	return []string{"HOME=" + a.Home, "USER=" + a.Name, "LOGNAME=" + a.Name}
}

// Command describes what to run.
type Command struct {
	// Args is the program and its arguments. The program is looked up in the
	// command's own PATH.
	Args []string
	// Title, if set, is what the program gets as its own name, in place of Args[0]. It does not go with Umask.
	Title string
	// Shell, if set, runs Script, and Args is not used.
	Shell, Script string
	// Line, on Windows, is the command line as the program gets it, in place of one quoted from Args.
	Line string
	// Dir is entered before Account is taken on, on Linux.
	Dir string
	// Env holds NAME=value entries, of which the last wins. Nil inherits.
	Env []string
	// ExactEnv leaves the marker out of Env. A descendant that starts a session
	// and loses its parent then survives a kill.
	ExactEnv bool
	// Account is whom to run as. Nil keeps this process's identity.
	Account *Account
	// Umask is nil to inherit it.
	Umask *fs.FileMode
	Stdin []byte
	// Timeout is zero for none.
	Timeout time.Duration
	// MergeStderr sends standard error to Result.Stdout, in the order written.
	MergeStderr bool
	// Live, if set, gets a copy of the output as it comes. It must be safe for
	// concurrent use. A slow or failing writer does not hold up the command.
	Live io.Writer

	// inherited holds the variables of the context.
	inherited []string
}

// Result is how a command ended.
type Result struct {
	PID int
	// ExitCode is minus the signal's number if a signal ended the command.
	ExitCode       int
	Stdout, Stderr []byte
}

type variablesKey struct{}

// WithVariable returns a context under which Run adds a variable to each command's environment, unless that is exact.
func WithVariable(ctx context.Context, name, text string) context.Context {
	return context.WithValue(ctx, variablesKey{}, append(slices.Clone(Variables(ctx)), name+"="+text))
}

// Variables returns what WithVariable has added to a context, as NAME=value entries. Do not change them.
func Variables(ctx context.Context) []string {
	variables, _ := ctx.Value(variablesKey{}).([]string)
	return variables
}

// Run runs a command to its end. A non-zero exit is not an error. If Run kills
// the command, it returns the output so far with ErrTimeout, ErrTooMuchOutput
// or the context's cause.
func Run(ctx context.Context, command Command) (Result, error) {
	if ctx.Err() != nil {
		return Result{}, context.Cause(ctx)
	}
	command.inherited = Variables(ctx)
	cmd, marker, err := command.prepare()
	if err != nil {
		return Result{}, err
	}
	running, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	streams, err := connect(cmd, &command, func() { stop(ErrTooMuchOutput) })
	if err != nil {
		return Result{}, err
	}
	tree, err := startTree(cmd, marker)
	streams.closeChildEnds()
	if err != nil {
		return Result{}, fmt.Errorf("start the command: %w", err)
	}
	defer track(ctx, tree, tree.release)()
	if command.Timeout > 0 {
		defer time.AfterFunc(command.Timeout, func() { stop(ErrTimeout) }).Stop()
	}

	exited := make(chan error, 1)
	go func() { exited <- cmd.Wait() }()
	result := Result{PID: cmd.Process.Pid, ExitCode: -1}
	select {
	case err = <-exited:
		if cmd.ProcessState != nil {
			result.ExitCode, err = exitCode(cmd.ProcessState), nil
		}
		streams.awaitEnd(running)
	case <-running.Done():
	}
	if running.Err() != nil {
		// The exit is not awaited: a process stuck in the kernel outlives SIGKILL.
		err = context.Cause(running)
		tree.kill()
		streams.awaitEnd(context.WithoutCancel(ctx))
	}
	result.Stdout, result.Stderr = streams.finish(ctx)
	return result, err
}

// Start runs a command in the background, without input or output, and returns
// its process id. It outlives its job, and this process too; its timeout holds
// for as long as this process lives.
func Start(command Command) (int, error) {
	cmd, marker, err := command.prepare()
	if err != nil {
		return 0, err
	}

	tree, err := startTree(cmd, marker)
	if err != nil {
		return 0, fmt.Errorf("start the command: %w", err)
	}
	if command.Timeout > 0 {
		timedInBackground.Add(1)
	}

	go func() {
		defer tree.release()
		if command.Timeout > 0 {
			defer timedInBackground.Done()
			defer time.AfterFunc(command.Timeout, tree.kill).Stop()
		}
		_ = cmd.Wait() // only to reap it: nobody is left to tell
	}()
	return cmd.Process.Pid, nil
}

// prepare returns the command ready to start, and its marker as an environment entry.
func (c *Command) prepare() (*exec.Cmd, string, error) {
	args := c.Args
	if IsPowerShell(c.Shell) {
		args = PowerShellArgs(c.Shell, c.Script, false)
	} else if c.Shell != "" {
		args = []string{c.Shell, "-c", c.Script}
	}
	if len(args) == 0 {
		return nil, "", errors.New("the command is empty")
	}

	env := slices.Clone(c.Env)
	if env == nil {
		env = os.Environ()
	}

	marker := markerName + "=" + rand.Text()
	if !c.ExactEnv {
		env = append(append(env, c.inherited...), marker)
	}

	path, found := find(args[0], searchPath(env), c.Dir)
	if !found {
		return nil, "", &exec.Error{Name: args[0], Err: ErrNoProgram}
	}

	cmd := &exec.Cmd{Path: path, Args: args, Dir: c.Dir, Env: env}
	if err := c.configure(cmd); err != nil {
		return nil, "", err
	}
	if c.Title != "" {
		cmd.Args = append([]string{c.Title}, cmd.Args[1:]...)
	}
	return cmd, marker, nil
}
