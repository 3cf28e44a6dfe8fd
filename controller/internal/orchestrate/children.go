package orchestrate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/brinemesh/brine/controller/internal/clock"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/retry"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/protocol/bus"
	"github.com/brinemesh/brine/internal/protocol/jobs"
)

const (
	// maxDepth ends an orchestration that starts itself.
	maxDepth   = 20
	retryEvery = 100 * time.Millisecond
)

// idStore is where the ids of a step's jobs are kept.
type idStore interface {
	// reserve returns ids that may be submitted.
	reserve(count int) ([]jobs.ID, error)
	// replace returns an id for one that another job has taken.
	replace(taken jobs.ID) (jobs.ID, error)
	// stopped is told of a job that its caller waits for no longer.
	stopped(id jobs.ID)
}

// unrecorded is the idStore of a caller that no other controller would take over.
type unrecorded struct{}

func (unrecorded) reserve(count int) ([]jobs.ID, error) {
	ids := make([]jobs.ID, count)
	for i := range ids {
		ids[i] = clock.NewID()
	}
	return ids, nil
}

func (unrecorded) replace(jobs.ID) (jobs.ID, error) { return clock.NewID(), nil }
func (unrecorded) stopped(jobs.ID)                  {}

// runAtOnce calls a runner that only reads without making a job of it: a pillar template may do so for every agent.
func (o *Orchestrator) runAtOnce(c *function.Call, orders []function.Order) ([]function.Finished, bool) {
	if len(orders) != 1 {
		return nil, false
	}

	env, order := o.Dispatch.Runners(), orders[0]
	fun, err := env.Functions.Peek(order.Function)
	if order.Place != function.AsRunner || err != nil || !fun.ReadOnly {
		return nil, false
	}

	job := &function.Job{ID: c.Job.ID, Description: c.Job.Description, Live: io.Discard}
	result := function.Execute(c.Ctx, env, job, order.Function, order.Args, o.keywords(order))
	answer := function.Answer{Agent: o.ID, Value: value.Clone(result.Value), Retcode: result.Retcode}
	return []function.Finished{{Answers: []function.Answer{answer}}}, true
}

// keywords returns an order's keywords, with the step's saltenv for a runner that takes one.
func (o *Orchestrator) keywords(order function.Order) *value.Dict {
	if order.Place != function.AsRunner || order.Saltenv == "" || order.Kwargs.Has("saltenv") {
		return order.Kwargs
	}
	signature, err := o.Dispatch.Runners().Functions.Signature(order.Function)
	if err != nil {
		return order.Kwargs
	}

	// The runner may take no saltenv, or have been given one by position.
	at := slices.IndexFunc(signature.Params, func(p function.Param) bool { return p.Name == "saltenv" })
	if at < len(order.Args) {
		return order.Kwargs
	}
	return order.Kwargs.Copy().Set("saltenv", value.Str(order.Saltenv))
}

func (o *Orchestrator) request(c *function.Call, order function.Order) (request jobs.Request, err error) {
	user, _ := c.Job.Description.At("user").(value.Str)
	request = jobs.Request{
		Target: order.Target, Runner: order.Place != function.OnAgents, Wheel: order.Place == function.AsWheel,
		Subset: order.Subset,
		User:   string(user), Parent: jobs.ID(c.Job.ID), Returners: order.Returners, ReturnConfig: order.ReturnConfig,
	}

	if !request.Runner {
		request.Timeout = order.Timeout
	}
	request.Batch, err = o.batchOf(c.Ctx, order)
	if err != nil {
		return request, err
	}
	if order.ReturnKwargs.Len() > 0 {
		request.ReturnKwargs, err = value.EncodeCBOR(order.ReturnKwargs)
		if err != nil {
			return request, fmt.Errorf("ret_kwargs: %w", err)
		}
	}

	call := jobs.Call{Function: order.Function}
	call.Args, call.Kwargs, err = function.EncodeArguments[jobs.Value](order.Args, o.keywords(order))
	request.Calls = []jobs.Call{call}
	if err == nil && request.Runner {
		err = o.checkDepth(c.Ctx, request.Parent)
	}
	return request, cmp.Or(err, request.Check())
}

func (o *Orchestrator) checkDepth(ctx context.Context, parent jobs.ID) error {
	for range maxDepth {
		if parent == "" {
			return nil
		}
		job, err := o.Ledger.Job(ctx, parent)
		if err != nil {
			return nil //nolint:nilerr // a loop meets the limit at its next turn
		}
		parent = job.Parent
	}
	return fmt.Errorf("runners have started each other over %d deep", maxDepth)
}

func (o *Orchestrator) runJobs(
	c *function.Call, idStore idStore, orders []function.Order,
) (finished []function.Finished, err error) {
	requests := make([]jobs.Request, len(orders))
	for i, order := range orders {
		requests[i], err = o.request(c, order)
		if err != nil {
			return nil, err
		}
	}

	if err := o.followPillar(c.Ctx, orders); err != nil {
		return nil, err
	}

	// The ids are committed before any job is submitted, so that a successor attaches to the same jobs.
	ids, err := idStore.reserve(len(orders))
	if err != nil {
		return nil, err
	}

	finished = make([]function.Finished, len(orders))
	var group errgroup.Group
	for i, id := range ids {
		group.Go(func() (err error) {
			id, err = o.submit(c.Ctx, idStore, id, requests[i])
			if err == nil {
				finished[i], err = o.finish(c.Ctx, id, orders[i].Timeout)
			}
			if c.Ctx.Err() != nil {
				idStore.stopped(id)
				return context.Cause(c.Ctx)
			}
			if errors.Is(err, jobs.ErrNoTargets) {
				return nil
			}
			return err
		})
	}

	if err := group.Wait(); err != nil {
		return finished, err
	}
	return finished, o.followFetch(c.Ctx, orders)
}

// submit attaches to the job if it has been submitted before.
func (o *Orchestrator) submit(ctx context.Context, idStore idStore, id jobs.ID, request jobs.Request) (jobs.ID, error) {
	for {
		err := o.Dispatch.Submit(ctx, jobs.Submission{ID: id, Nonce: o.nonce(request), Request: request})
		switch bus.CodeOf(err) {
		case bus.NotFound:
			return id, jobs.ErrNoTargets
		case bus.Conflict:
			id, err = idStore.replace(id)
			if err != nil {
				return id, err
			}
		case bus.Unavailable, bus.Unknown, bus.NoQuorum:
			if !retry.Pause(ctx, retryEvery) {
				return id, err
			}
		default:
			return id, err
		}
	}
}

// nonce is the same on each controller that may carry a job's parent on.
func (o *Orchestrator) nonce(request jobs.Request) string {
	return "from " + cmp.Or(string(request.Parent), o.ID)
}

func (o *Orchestrator) finish(ctx context.Context, id jobs.ID, timeout time.Duration) (function.Finished, error) {
	for {
		answers, err := o.watch(ctx, id, timeout)
		code := bus.CodeOf(err)
		final := code == "" || code == bus.NotFound || code == bus.Refused
		if final || !retry.Pause(ctx, retryEvery) {
			return function.Finished{JID: string(id), Answers: answers}, err
		}
	}
}

func (o *Orchestrator) watch(ctx context.Context, id jobs.ID, timeout time.Duration) ([]function.Answer, error) {
	byAgent := map[string]function.Answer{}
	options := jobs.WatchOptions{Timeout: timeout, Grace: o.Settings.GatherJobTimeout}
	for update, err := range o.Client.Watch(ctx, id, options) {
		if err != nil {
			return nil, err
		}

		// Nobody is there to resume it, and the steps that answer a failure must not run beside it.
		if update.Batch != nil && update.Batch.Stalled {
			err := o.Dispatch.Cancel(ctx, jobs.Intervention{ID: id, User: o.ID})
			if err != nil && bus.CodeOf(err) != bus.Refused {
				return nil, err
			}
		}
		if update.Result != nil {
			byAgent[update.Result.Agent] = answerOf(*update.Result)
		}
	}

	byName := func(a, b function.Answer) int { return strings.Compare(a.Agent, b.Agent) }
	return slices.SortedFunc(maps.Values(byAgent), byName), nil
}

func answerOf(result jobs.Result) function.Answer {
	answer := function.Answer{Agent: result.Agent, Value: value.None, Retcode: result.Retcode, Outputter: result.Outputter}
	switch result.Outcome {
	case jobs.Returned:
		answer.Value, answer.Trouble = value.Readable(result.Value), result.Reason
	case jobs.Pending:
		answer.Missing = result.Reason + "; it may still return"
	default:
		answer.Missing = fmt.Sprintf("%s (%s)", result.Outcome, result.Reason)
		answer.Offline = result.Outcome == jobs.Undelivered &&
			(result.Reason == jobs.ReasonOffline || result.Reason == jobs.ReasonUnknown)
	}
	return answer
}
