package dispatch

import (
	"context"
	"errors"
	"fmt"
	"syscall"

	"github.com/brinemesh/brine/controller/internal/clock"
	"github.com/brinemesh/brine/controller/internal/work"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/retry"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/protocol/jobs"
)

// runnerState is what is committed of a function that runs on a controller.
type runnerState struct {
	Started bool `json:"started"`
}

// runHere runs a runner. One that changes things is marked as started first, and never
// started again, unless it is Resumable.
func (o *owner) runHere(ctx context.Context) error {
	if o.report.Pending() == 0 {
		return nil
	}

	job := o.report.Job
	state, err := work.State[runnerState](o.claim)
	if err != nil {
		return err
	}

	running, stop := context.WithCancelCause(ctx)
	defer stop(nil)

	function, unknown := o.envFor(job).Functions.Peek(job.Function())
	resumable := unknown == nil && function.Resumable && !o.claim.Restored()

	var revoked string
	if !o.isJustSubmitted() {
		revoked, err = o.Gate.Revoked(ctx, job)
		if err != nil {
			return err
		}
	}

	var settled []jobs.Entry
	switch {
	case resumable && o.claim.HasState():
		return o.resume(ctx)
	case state.Started, o.claim.Restored():
		settled = append(settled, o.outcome(job.Targets[0], jobs.Lost, "its controller stopped while it ran"))
	case o.report.CancelledBy != "":
		settled = append(settled, o.outcome(job.Targets[0], jobs.Cancelled, "it was cancelled before it started"))
	case revoked != "":
		settled = append(settled, o.outcome(job.Targets[0], jobs.Cancelled, revoked))
	case clock.Now().After(job.Deadline) && (unknown != nil || !function.ReadOnly):
		settled = append(settled,
			o.outcome(job.Targets[0], jobs.Undelivered, "no controller could start it before its deadline"))
	case resumable:
		return o.resume(ctx)
	default:
		// The mark comes first, so that no successor runs it a second time.
		if unknown == nil && !function.ReadOnly {
			if err := work.Commit(ctx, o.claim, runnerState{Started: true}); err != nil {
				return err
			}
		}
		go o.execute(ctx, running, job)
	}

	if err := o.storeOutcomes(ctx, settled); err != nil {
		return err
	}
	return o.followRunner(ctx, stop)
}

// runFunction calls a runner's function, and stores what it prints.
func (d *Dispatcher) runFunction(ctx context.Context, job *jobs.Job) function.Result {
	call := job.Calls[0]
	args, kwargs, err := function.DecodeArguments(call.Args, call.Kwargs)
	if err != nil {
		return function.Failure(call.Function, err)
	}

	description, _ := value.DecodeCBORDict(job.Describe())
	view := &function.Job{ID: string(job.ID), Description: description, Signal: func(syscall.Signal) {}}
	view.Live = liveOutput(func(text []byte) error {
		output := jobs.Entry{Kind: jobs.KindOutput, JID: job.ID, Agent: job.Targets[0], Data: jobs.Text(string(text))}
		return d.Ledger.Append(ctx, []jobs.Entry{output})
	})

	// After a cancellation, its cause says more than the error that it led to.
	result := function.Execute(ctx, d.envFor(job), view, call.Function, args, kwargs)
	if result.Err != nil && ctx.Err() != nil {
		return function.Failure(call.Function, context.Cause(ctx))
	}
	return result
}

// execute runs a runner, and tries to store its return for as long as the term lasts.
func (d *Dispatcher) execute(term, running context.Context, job *jobs.Job) {
	call, name := job.Calls[0], job.Targets[0]
	result := d.runFunction(running, job)
	if crash, ok := errors.AsType[*function.PanicError](result.Err); ok {
		d.Log.Error().Str("jid", string(job.ID)).Str("function", call.Function).Str("stack", crash.Stack).
			Msg("runner crashed")
	}

	data, err := value.EncodeCBOR(result.Value)
	if err == nil && len(data) > jobs.MaxReturn {
		err = fmt.Errorf("the return takes %d bytes, over the limit of %d MiB; `brine jobs show` has no such limit",
			len(data), jobs.MaxReturn>>20)
	}
	if err != nil {
		result = function.Failure(call.Function, err)
		data = jobs.Text(value.Text(result.Value))
	}

	entries := []jobs.Entry{{
		Kind: jobs.KindReturn, JID: job.ID, Agent: name, Data: data, Retcode: result.Retcode, Outputter: result.Outputter,
	}}

	// This is taken first, since Append moves large data to a blob.
	returned := entries[0].Result()
	for ; term.Err() == nil; retry.Pause(term, stepEvery) {
		if d.Ledger.Append(term, entries) == nil {
			d.Returned(job, returned)
			return
		}
	}
}

// liveOutput is what a runner prints.
type liveOutput func([]byte) error

func (store liveOutput) Write(text []byte) (int, error) { return len(text), store(text) }
