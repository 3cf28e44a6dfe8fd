// Package systooltest stands in for the machine's tools in tests.
package systooltest

import (
	"context"
	"io/fs"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/brinemesh/brine/internal/host/process"
	"github.com/brinemesh/brine/internal/host/systool"
)

// Call is one run of a tool.
type Call struct {
	Args, Env        []string
	Dir, User, Stdin string
	Umask            *fs.FileMode
}

// Line returns the call's words with spaces between them.
func (c Call) Line() string { return strings.Join(c.Args, " ") }

// Fake answers in place of the tools, and records what was run. A tool is installed if some answer begins with its
// name, and every user exists. A call that has no answer fails the test. It is safe for concurrent use.
type Fake struct {
	t testing.TB

	mu      sync.Mutex
	answers []answer
	calls   []Call
}

type answer struct {
	prefix []string
	reply  func(Call) systool.Result
}

// New returns a fake with no tools, and the context under which it is used.
func New(t testing.TB) (context.Context, *Fake) {
	fake := &Fake{t: t}
	return systool.WithMachine(t.Context(), fake), fake
}

// Answer sets the result of the calls that begin with the words of prefix. The latest answer that fits is used.
func (f *Fake) Answer(prefix string, result systool.Result) {
	f.Handle(prefix, func(Call) systool.Result { return result })
}

// Handle is Answer for a result that depends on the call.
func (f *Fake) Handle(prefix string, reply func(Call) systool.Result) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.answers = append(f.answers, answer{strings.Fields(prefix), reply})
}

// Calls returns what has been run, in order.
func (f *Fake) Calls() []Call {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Clone(f.calls)
}

// Lines returns the Line of each call.
func (f *Fake) Lines() []string {
	var lines []string
	for _, call := range f.Calls() {
		lines = append(lines, call.Line())
	}
	return lines
}

// Which finds a tool that has an answer. Its path is its name.
func (f *Fake) Which(tool string) (string, bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return tool, slices.ContainsFunc(f.answers, func(a answer) bool { return a.prefix[0] == tool })
}

// LookupAccount returns an account with the user's name and the test's own ids.
func (f *Fake) LookupAccount(_ context.Context, user string) (*process.Account, error) {
	return process.NewAccount(user, "/home/"+user, os.Geteuid(), os.Getegid()), nil
}

// Run records a command and returns its answer.
func (f *Fake) Run(_ context.Context, command process.Command) (process.Result, error) {
	call := Call{
		Args: command.Args, Env: command.Env, Dir: command.Dir, Stdin: string(command.Stdin), Umask: command.Umask,
	}
	if command.Shell != "" {
		call.Args = []string{command.Shell, "-c", command.Script}
	}
	if command.Account != nil {
		call.User = command.Account.Name
	}

	reply := f.record(call)
	if reply == nil {
		f.t.Errorf("the fake has no answer to %q", call.Line())
		return process.Result{}, process.ErrNoProgram
	}

	result := reply(call)
	if command.MergeStderr {
		result.Stdout, result.Stderr = result.Stdout+result.Stderr, ""
	}
	return process.Result{ExitCode: result.Code, Stdout: []byte(result.Stdout), Stderr: []byte(result.Stderr)}, nil
}

// RunSheltered is Run.
func (f *Fake) RunSheltered(ctx context.Context, command process.Command) (process.Result, error) {
	return f.Run(ctx, command)
}

// Start is Run, without the result.
func (f *Fake) Start(command process.Command) (int, error) {
	result, err := f.Run(f.t.Context(), command)
	return result.PID, err
}

// record notes a call, and returns its answer or nil.
func (f *Fake) record(call Call) func(Call) systool.Result {
	f.mu.Lock()
	defer f.mu.Unlock()

	f.calls = append(f.calls, call)
	for _, a := range slices.Backward(f.answers) {
		if len(a.prefix) <= len(call.Args) && slices.Equal(a.prefix, call.Args[:len(a.prefix)]) {
			return a.reply
		}
	}
	return nil
}
