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
	if !o.isFresh() {
		if revoked, err = o.Gate.Revoked(ctx, job); err != nil {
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
		settled = append(settled, o.outcome(job.Targets[0], jobs.Undelivered, "no controller could start it before its deadline"))
	case resumable:
		return o.resume(ctx)
	default:
		if unknown == nil && !function.ReadOnly {
			if err := work.Commit(ctx, o.claim, runnerState{Started: true}); err != nil {
				return err
			}
		}
		go o.execute(ctx, running, job)
	}
	if err := o.conclude(ctx, settled); err != nil {
		return err
	}
	return o.follow(ctx, func() error { o.passOnCancellation(stop); return nil })
}

// execute stores the return for as long as the term lasts.
func (d *Dispatcher) execute(term, running context.Context, job *jobs.Job) {
	call, name := job.Calls[0], job.Targets[0]
	description, _ := value.DecodeCBORDict(job.Describe())
	view := &function.Job{ID: string(job.ID), Description: description, Signal: func(syscall.Signal) {}}
	view.Live = liveOutput(func(text []byte) error {
		return d.Ledger.Append(running, []jobs.Entry{{Kind: jobs.KindOutput, JID: job.ID, Agent: name, Data: jobs.Text(string(text))}})
	})
	var result function.Result
	if args, kwargs, err := function.DecodeArguments(call.Args, call.Kwargs); err != nil {
		result = function.Failure(call.Function, err)
	} else if result = function.Execute(running, d.envFor(job), view, call.Function, args, kwargs); result.Err != nil && running.Err() != nil {
		result = function.Failure(call.Function, context.Cause(running))
	}
	if crash, ok := errors.AsType[*function.PanicError](result.Err); ok {
		d.Log.Error().Msgf("runner %s crashed:\n%s", call.Function, crash.Stack)
	}
	data, err := value.EncodeCBOR(result.Value)
	if err == nil && len(data) > jobs.MaxReturn {
		err = fmt.Errorf("the return takes %d bytes, over the limit of %d MiB; `brine jobs show` has no such limit", len(data), jobs.MaxReturn>>20)
	}
	if err != nil {
		result = function.Failure(call.Function, err)
		data = jobs.Text(value.Text(result.Value))
	}
	entries := []jobs.Entry{{Kind: jobs.KindReturn, JID: job.ID, Agent: name, Data: data, Retcode: result.Retcode, Outputter: result.Outputter}}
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
