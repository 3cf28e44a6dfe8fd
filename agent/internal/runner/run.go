package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/brinemesh/brine/agent/internal/executor"
	"github.com/brinemesh/brine/agent/internal/outbox"
	"github.com/brinemesh/brine/agent/internal/remote"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/process"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/protocol/jobs"
	"github.com/brinemesh/brine/internal/sls/reaction"
	"github.com/brinemesh/brine/internal/worker"
)

const (
	// killTimeout is how long a killed function gets to return, before the job is given up without it.
	killTimeout = 5 * time.Second

	// errorTag is Salt's, for a function that crashed.
	errorTag = "_salt_error"
)

// Run is one execution of a job's calls.
type Run struct {
	env     *function.Env
	job     *jobs.Job
	view    *function.Job
	live    *liveOutput
	tracker *process.Tracker
	chain   *executor.Chain
	ctx     context.Context
	cancel  context.CancelCauseFunc
	permit  func(ctx context.Context, fun string) error

	mu          sync.Mutex
	signalled   error
	afterReturn *function.DeferredAction
	shutdown    *function.DeferredAction
	// scheduled is a shutdown that the system begins by itself.
	scheduled *function.DeferredAction
}

// NewRun prepares a job. box takes its live output and progress, and may be nil.
// A run that has executed must be closed.
func NewRun(env *function.Env, workers executor.Workers, job *jobs.Job, box *outbox.Outbox) *Run {
	run := &Run{env: env, job: job, tracker: process.NewTracker()}
	if workers.Program != nil {
		run.tracker.Observe = run.guard
	}

	ctx := remote.OneVersion(reaction.Within(context.Background(), job), job)
	run.ctx, run.cancel = context.WithCancelCause(process.WithTracker(ctx, run.tracker))

	description, _ := value.DecodeCBORDict(job.Describe())
	description.Set("ret", value.Str(strings.Join(job.Returners, ","))).Set("pid", value.Int(os.Getpid()))
	run.view = &function.Job{
		ID: string(job.ID), Description: description, Signal: run.signal, Shutdown: run.setShutdown,
	}
	run.chain = &executor.Chain{Env: env, Job: run.view, Request: &job.Request, Workers: workers}

	if box != nil {
		run.sendProgressTo(box)
	}
	return run
}

func (r *Run) sendProgressTo(box *outbox.Outbox) {
	// Nobody waits for the progress of a job that the agent has started itself.
	if !r.job.ID.IsRun() {
		r.view.Yield = func(step int, data *value.Dict) {
			encoded, err := value.EncodeCBOR(data)
			if err != nil || len(encoded) > jobs.MaxEvent {
				return
			}

			r.live.flush() // a step's output comes before its end
			box.PutInMemory(jobs.Entry{Kind: jobs.KindProgress, JID: r.job.ID, Tag: strconv.Itoa(step), Data: encoded})
		}
	}

	if r.job.Follow || r.env.Settings.StateEvents {
		r.view.Progress = r.view.Yield
	}
	if r.job.Follow {
		r.live = &liveOutput{box: box, id: r.job.ID}
		r.view.Live = r.live
	}
}

// guard ties a command that the agent itself runs to the agent's life.
func (r *Run) guard(command process.Handle, running bool) {
	if err := r.chain.Workers.Program.Guard(command, running); err != nil {
		r.env.Log.Warn().Err(err).Str("jid", string(r.job.ID)).
			Msg("the job's command would go on if the agent were killed")
	}
}

// Close lets the job's worker go. Call it after ShutDown, which the worker may have to perform.
func (r *Run) Close() { r.chain.Close() }

// View returns the job as functions see it.
func (r *Run) View() *function.Job { return r.view }

// allFunctions reports whether each of the job's functions passes a test.
// One that does not exist does nothing, and passes.
func (r *Run) allFunctions(test func(*function.Function) bool) bool {
	return !slices.ContainsFunc(r.job.Calls, func(call jobs.Call) bool {
		fun, err := r.env.Functions.Peek(call.Function)
		return err == nil && !test(fun)
	})
}

// ReadOnly reports whether the job changes nothing.
func (r *Run) ReadOnly() bool {
	return r.allFunctions(func(f *function.Function) bool { return f.ReadOnly })
}

func (r *Run) immediate() bool {
	return r.allFunctions(func(f *function.Function) bool { return f.Immediate })
}

// Kill ends the job with all its processes. cause completes "The job was killed: ".
func (r *Run) Kill(cause error) { r.cancel(cause) }

func (r *Run) signal(signal syscall.Signal) {
	if process.Terminates(signal) {
		cause := fmt.Errorf("it was sent signal %d", int(signal))
		r.mu.Lock()
		r.signalled = cause
		r.mu.Unlock()

		// The kill is set off only once the signal has been passed on.
		grace := worker.SignalGrace
		if signal == syscall.SIGKILL {
			grace = 0
		}
		defer time.AfterFunc(grace, func() { r.Kill(cause) })
	}
	r.tracker.Signal(signal)
	r.chain.Signal(signal)
}

// killed returns why the job must end, or nil.
func (r *Run) killed() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	return cmp.Or(r.signalled, context.Cause(r.ctx))
}

// Execute runs the calls in order, and returns the job's return both encoded
// and as it was made. ordered gives a compound call a list, not a map.
func (r *Run) Execute(ordered bool) (jobs.Entry, function.Result) {
	results := make([]function.Result, len(r.job.Calls))
	for i, call := range r.job.Calls {
		results[i] = r.call(call)
	}
	r.live.flush()
	result, retcodes := r.combine(results, ordered)
	data, err := worker.EncodeReturn(result.Value)
	if err != nil {
		return failure(r.job.ID, worker.UnsendableText(err)), result
	}

	entry := jobs.Entry{
		Kind: jobs.KindReturn, JID: r.job.ID, Data: data, Trees: remote.VersionRead(r.ctx),
		Retcode: result.Retcode, Retcodes: retcodes, Outputter: result.Outputter,
	}
	return entry, result
}

func failure(id jobs.ID, text string) jobs.Entry {
	return jobs.Entry{Kind: jobs.KindReturn, JID: id, Data: jobs.Text(text), Retcode: function.RetcodeFailed}
}

func (r *Run) combine(results []function.Result, ordered bool) (combined function.Result, retcodes []int) {
	if len(results) == 1 {
		return results[0], nil
	}
	byName, inOrder := value.NewDict(), value.NewList()
	for i, result := range results {
		byName.Set(r.job.Calls[i].Function, result.Value)
		inOrder.Append(result.Value)
		retcodes = append(retcodes, result.Retcode)
	}
	combined = function.Result{Value: byName, Retcode: cmp.Or(retcodes...)}
	if ordered {
		combined.Value = inOrder
	}
	return combined, retcodes
}

func (r *Run) call(call jobs.Call) function.Result {
	result := function.Result{Value: value.None}
	if r.killed() == nil {
		result = r.callUntilKilled(call)
	}
	if cause := r.killed(); cause != nil {
		return killedResult(result, cause)
	}
	if crash, ok := errors.AsType[*function.PanicError](result.Err); ok {
		r.reportCrash(call.Function, crash)
	}
	return result
}

func (r *Run) callUntilKilled(call jobs.Call) function.Result {
	args, kwargs, err := function.DecodeArguments(call.Args, call.Kwargs)
	if err == nil && r.permit != nil {
		err = r.permit(r.ctx, call.Function)
	}
	if err != nil {
		return function.Failure(call.Function, err)
	}
	done := make(chan function.Result, 1)
	go func() { done <- r.chain.Execute(r.ctx, call.Function, args, kwargs) }()
	select {
	case result := <-done:
		return result
	case <-r.ctx.Done():
	}

	// A worker is killed sooner than this. Only a function that runs in this process can outlast it.
	select {
	case result := <-done:
		return result
	case <-time.After(killTimeout):
		return function.Result{Value: value.None}
	}
}

// killedResult keeps what the function had to show, and makes sure that it reads as a failure.
func killedResult(result function.Result, cause error) function.Result {
	notice := "The job was killed: " + cause.Error() + "."
	text, isText := result.Value.(value.Str)
	if result.Err != nil || !value.Truth(result.Value) {
		result.Value, result.Outputter = value.Str(notice), ""
	} else if isText {
		result.Value = text + value.Str("\n"+notice)
	}
	result.Retcode = cmp.Or(result.Retcode, function.RetcodeFailed)
	return result
}

func (r *Run) reportCrash(fun string, crash *function.PanicError) {
	// The message may quote an argument, so the log gets only the stack.
	r.env.Log.Error().Str("jid", string(r.job.ID)).Str("function", fun).Msg("function crashed")
	r.env.Log.Debug().Msg(crash.Stack)
	if !function.Present(r.env.Events) {
		return
	}
	data := value.NewDict().Set("jid", value.Str(r.job.ID)).Set("fun", value.Str(fun)).
		Set("message", value.Str(crash.Message)).Set("stack", value.Str(crash.Stack))
	if err := r.env.Events.Send(r.ctx, errorTag, data); err != nil {
		r.env.Log.Error().Err(err).Msg("the error event cannot be sent")
	}
}
