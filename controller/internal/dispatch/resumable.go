package dispatch

import (
	"context"
	"sync"

	"github.com/brinemesh/brine/controller/internal/work"
	"github.com/brinemesh/brine/internal/protocol/jobs"
)

// Ownership is what a Resumable runner is given of its job.
type Ownership struct {
	Job *jobs.Job
	// Claim is the runner's to commit its progress to.
	Claim *work.Claim
	// Term ends when the job is no longer this controller's. Unlike the call's context, it outlasts a cancellation.
	Term context.Context
	// Abandon ends Term. What the runner returns is dropped, and it is called again, here or elsewhere.
	Abandon context.CancelCauseFunc
}

type ownershipKey struct{}

// OwnershipOf returns nil unless ctx is that of a Resumable runner's own job.
func OwnershipOf(ctx context.Context) *Ownership {
	owned, _ := ctx.Value(ownershipKey{}).(*Ownership)
	return owned
}

// Cancellation is the cause with which a user ends a runner's context.
type Cancellation struct{ User string }

func (c *Cancellation) Error() string { return "it was cancelled by " + c.User }

// resume runs a Resumable runner, and returns only once that has stopped using the claim.
func (o *owner) resume(ctx context.Context) error {
	var runner sync.WaitGroup
	defer runner.Wait()

	term, abandon := context.WithCancelCause(ctx)
	defer abandon(nil)

	job := o.report.Job
	owned := &Ownership{Job: job, Claim: o.claim, Term: term, Abandon: abandon}
	running, stop := context.WithCancelCause(context.WithValue(term, ownershipKey{}, owned))
	defer stop(nil)

	o.passOnCancellation(stop)
	runner.Go(func() { o.execute(term, running, job) })
	return o.followRunner(term, stop)
}

// followRunner waits for a runner's return, and stops the runner if its job is cancelled.
func (o *owner) followRunner(ctx context.Context, stop context.CancelCauseFunc) error {
	return o.follow(ctx, func() error {
		o.passOnCancellation(stop)
		return nil
	})
}

func (o *owner) passOnCancellation(stop context.CancelCauseFunc) {
	if user := o.report.CancelledBy; user != "" {
		stop(&Cancellation{user})
	}
}
