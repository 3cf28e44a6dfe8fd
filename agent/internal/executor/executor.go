// Package executor decides when, as whom and in which process a job's functions run.
package executor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/brinemesh/brine/internal/daemon/config"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/protocol/jobs"
	"github.com/brinemesh/brine/internal/worker"
)

const (
	directCall = "direct_call"
	splay      = "splay"
	sudo       = "sudo"
)

// Workers says how an agent's jobs get their processes.
type Workers struct {
	// Program is nil in a process that is itself for one job. Only sudo starts a worker there.
	Program *worker.Program
	Rules   worker.Rules
}

// Chain runs one job's functions, one after another. It must be closed.
type Chain struct {
	Env     *function.Env
	Job     *function.Job
	Request *jobs.Request
	Workers Workers

	// using is held during a call to the worker, and while it is closed.
	using sync.Mutex
	// worker is nil until a function needs one. The job's later functions share it.
	worker atomic.Pointer[worker.Worker]
}

// Execute is function.Execute, through the executors of the job or else of the settings.
func (c *Chain) Execute(ctx context.Context, fun string, args []value.Value, kwargs *value.Dict) function.Result {
	names, err := c.names()
	if err != nil {
		return function.Failure(fun, err)
	}
	declared := c.declaration(fun)
	waits, last := names[:len(names)-1], names[len(names)-1]

	// What looks at or ends other jobs must not wait.
	if !declared.Immediate {
		for range waits {
			if err := c.splay(ctx); err != nil {
				return function.Failure(fun, err)
			}
		}
	}

	if last == sudo && declared.Where != function.OnlyInAgent {
		return c.throughSudo(ctx, fun, args, kwargs)
	}
	return c.Direct(ctx, fun, args, kwargs)
}

// Direct runs a function at once, as the agent's own user.
func (c *Chain) Direct(ctx context.Context, fun string, args []value.Value, kwargs *value.Dict) function.Result {
	if !c.needsWorker(c.declaration(fun), args, kwargs) {
		return function.Execute(ctx, c.Env, c.Job, fun, args, kwargs)
	}

	result, err := c.inWorker(ctx, c.Workers.Program.Launch(), fun, args, kwargs)
	if err != nil {
		return function.Failure(fun, err)
	}
	return result
}

// declaration keeps a function that is not available in the agent, which only has to say why.
func (c *Chain) declaration(fun string) *function.Function {
	declared, err := c.Env.Functions.Peek(fun)
	if err != nil {
		return &function.Function{Name: fun, Where: function.OnlyInAgent}
	}
	return declared
}

func (c *Chain) needsWorker(f *function.Function, args []value.Value, kwargs *value.Dict) bool {
	switch {
	case c.Workers.Program == nil, f.Where == function.OnlyInAgent:
		return false
	case f.Where == function.InWorker:
		return true
	}

	// An earlier function of the job may have set a variable for this one, and a template can call any function.
	return c.worker.Load() != nil || rendersTemplate(f, args, kwargs)
}

func rendersTemplate(f *function.Function, args []value.Value, kwargs *value.Dict) bool {
	const name = "template"
	if value.Truth(kwargs.At(name)) {
		return true
	}
	if len(args) == 0 {
		return false
	}

	isTemplate := func(p function.Param) bool { return p.Name == name && !p.KeywordOnly }
	i := slices.IndexFunc(f.Parameters().Params, isTemplate)
	return i >= 0 && i < len(args) && value.Truth(args[i])
}

func (c *Chain) throughSudo(ctx context.Context, fun string, args []value.Value, kwargs *value.Dict) function.Result {
	user := c.Env.Settings.SudoUser
	fail := func(err error) function.Result {
		return function.Failure(fun, fmt.Errorf("run it as %s through sudo: %w", user, err))
	}

	launch, err := worker.ThroughSudo(user)
	if err != nil {
		return fail(err)
	}
	result, err := c.inWorker(ctx, launch, fun, args, kwargs)
	if err != nil {
		return fail(err)
	}
	return result
}

// inWorker returns an error if the function gave no result.
func (c *Chain) inWorker(
	ctx context.Context, launch worker.Launch, fun string, args []value.Value, kwargs *value.Dict,
) (function.Result, error) {
	c.using.Lock()
	defer c.using.Unlock()

	w := c.worker.Load()
	if w == nil || w.Ended() {
		started, err := worker.Start(ctx, launch, c.Env, c.Job, c.Workers.Rules)
		if err != nil {
			return function.Result{}, err
		}
		w = started
		c.worker.Store(w)
	}

	result, err := w.Execute(ctx, fun, args, kwargs)
	if death, died := errors.AsType[*worker.DeathError](err); died && ctx.Err() == nil {
		c.Env.Log.Error().Str("jid", c.Job.ID).Str("function", fun).Str("reason", death.How).
			Msg("a job has lost its process")
	}
	return result, err
}

// names returns the executors. The last runs the function, and any before it are splay.
func (c *Chain) names() ([]string, error) {
	names := slices.Clone(c.Request.Executors)
	if len(names) == 0 {
		names = slices.Clone(c.Env.Settings.ModuleExecutors)
		if c.Request.Schedule != "" { // a schedule has a splay of its own
			names = slices.DeleteFunc(names, func(name string) bool { return name == splay })
		}
	}

	for _, name := range names {
		if name != directCall && name != splay && name != sudo {
			return nil, fmt.Errorf("the executor '%s' is not available; brine has direct_call, splay and sudo", name)
		}
	}

	last := directCall
	if i := slices.IndexFunc(names, func(name string) bool { return name != splay }); i >= 0 {
		names, last = names[:i], names[i]
	}

	hasUser := c.Env.Settings.SudoUser != ""
	switch {
	case hasUser && c.Env.Settings.Program != config.CallProgram:
		last = sudo
	case !hasUser && last == sudo:
		return nil, errors.New("the executor 'sudo' needs the agent's sudo_user setting")
	}
	return append(names, last), nil
}

// Signal passes a signal on to the commands of the job's worker, if it has one. It does not wait.
func (c *Chain) Signal(signal syscall.Signal) {
	if w := c.worker.Load(); w != nil {
		w.Signal(signal)
	}
}

// Close lets the job's worker go. Call it after any action that the job has deferred.
func (c *Chain) Close() {
	c.using.Lock()
	defer c.using.Unlock()

	if w := c.worker.Load(); w != nil {
		w.Close()
	}
}
