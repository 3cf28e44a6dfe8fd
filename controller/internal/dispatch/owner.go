package dispatch

import (
	"context"
	"time"

	"github.com/brinemesh/brine/controller/internal/clock"
	"github.com/brinemesh/brine/controller/internal/work"
	"github.com/brinemesh/brine/internal/files/trees"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/protocol/bus"
	"github.com/brinemesh/brine/internal/protocol/jobs"
	"github.com/brinemesh/brine/internal/sls/reaction"
)

const (
	// stepEvery is how often an owner looks at the agents that it waits for.
	stepEvery = 200 * time.Millisecond
	// summarizeEvery is how often a running job's summary is brought up to date.
	summarizeEvery = time.Second
	// abandonAfter outlasts a client's attempts to store the job that it announced.
	abandonAfter = time.Minute
)

// owner is one controller's ownership of one job.
type owner struct {
	*Dispatcher
	claim  *work.Claim
	id     jobs.ID
	reader *jobs.Reader
	// report is nil until the job has been read.
	report    *jobs.Report
	abandoned bool
	// closed says that a higher mesh sends no more orders about the job.
	closed bool
	// returned holds the agents of a batch whose returns its step has not looked at yet.
	returned []string
	// returnedFalse holds the agents that have returned False, if the job's batch asks about that.
	returnedFalse map[string]bool
	// stepAt is when follow next calls its step.
	stepAt time.Time
}

// own is the work.Handler of a job.
func (d *Dispatcher) own(ctx context.Context, claim *work.Claim) error {
	o := &owner{Dispatcher: d, claim: claim, id: jobs.ID(claim.ID()), returnedFalse: map[string]bool{}}

	var err error
	o.reader, err = d.Ledger.Follow(o.id, 0)
	if err != nil {
		return err
	}
	defer o.reader.Close()

	if err := o.awaitJob(ctx); err != nil || o.abandoned {
		return err
	}

	// Nothing is sent before all that an earlier owner or an agent stored has been read.
	if err := o.reader.CatchUp(ctx, o.applier(ctx)); err != nil {
		return err
	}

	switch {
	case o.report.Job.FromAbove:
		err = o.ownRelayed(ctx)
	case o.report.Job.Runner:
		err = o.runHere(trees.WithJob(reaction.Within(ctx, o.report.Job), o.report.Job))
	case o.report.Job.Batch != nil:
		err = o.deliverInBatches(ctx)
	default:
		err = o.deliver(ctx)
	}

	if err == nil && !o.report.Done {
		err = d.Ledger.Append(ctx, []jobs.Entry{{Kind: jobs.KindDone, JID: o.id}})
		if err == nil && d.Ended != nil {
			d.Ended(o.report)
		}
	}
	if err != nil {
		return err
	}
	return o.summarize(ctx)
}

// applier returns the function that applies each of the job's entries to the owner's state.
func (o *owner) applier(ctx context.Context) func(jobs.Entry) error {
	return func(e jobs.Entry) error {
		switch {
		case o.report != nil:
			if e.Kind == jobs.KindReturn && o.report.Job.Batch != nil {
				o.noteReturn(&e)
			}

			e.Data = nil // the owner needs outcomes, not values
			o.closed = o.closed || e.Kind == jobs.KindClose

			before := o.report.Batch()
			o.report.Apply(&e)
			if o.report.Batch() != before {
				o.stepAt = time.Time{} // a slot may have come free
			}
		case e.Kind == jobs.KindJob:
			job, err := o.Ledger.JobOf(ctx, &e)
			if err != nil {
				return err
			}
			o.report = jobs.NewReport(job)
		default:
			o.abandoned = true
		}

		return nil
	}
}

// noteReturn keeps what a batch needs of a return, whose data is dropped, and has its step look at that at once.
func (o *owner) noteReturn(e *jobs.Entry) {
	const sizeOfFalse = 1
	if o.report.Job.Batch.FalseFails && len(e.Data) == sizeOfFalse {
		o.returnedFalse[e.Agent] = value.Readable(e.Data) == value.False
	}

	o.returned = append(o.returned, e.Agent)
	o.stepAt = time.Time{}
}

// awaitJob waits for the job to be stored, since its work is started first.
func (o *owner) awaitJob(ctx context.Context) error {
	for o.report == nil && !o.abandoned {
		if err := o.reader.Each(ctx, stepEvery, o.applier(ctx)); err != nil {
			return err
		}
		if o.report == nil && !o.abandoned && clock.Now().Sub(o.claim.Created()) > abandonAfter {
			// Taking the job's place keeps a late writer from storing a job that has no owner.
			if err := o.Ledger.Begin(ctx, o.id, nil); err != nil && bus.CodeOf(err) != bus.Conflict {
				return err
			}
		}
	}
	return nil
}

// follow calls step at intervals, and keeps the summary current, until every target has an outcome.
func (o *owner) follow(ctx context.Context, step func() error) error {
	var summarizeAt time.Time
	var written jobs.Summary
	for o.report.Pending() > 0 {
		if time.Now().After(o.stepAt) {
			if ctx.Err() != nil {
				return context.Cause(ctx)
			}
			o.stepAt = time.Now().Add(stepEvery)
			if err := step(); err != nil {
				return err
			}
			o.markSent(o.id)
		}

		if time.Now().After(summarizeAt) {
			if summary := o.report.Summary(); summary != written && o.summarize(ctx) == nil {
				written = summary
			}
			summarizeAt = time.Now().Add(summarizeEvery)
		}
		if err := o.reader.Each(ctx, time.Until(o.stepAt), o.applier(ctx)); err != nil {
			return err
		}
	}

	o.markSent(o.id)
	return nil
}

func (o *owner) summarize(ctx context.Context) error {
	summary := o.report.Summary()
	summary.Owner = o.Name
	return o.Summaries.Write(ctx, summary)
}

// storeOutcomes stores outcomes, which come back through the reader.
func (o *owner) storeOutcomes(ctx context.Context, outcomes []jobs.Entry) error {
	if len(outcomes) == 0 {
		return nil
	}
	return o.Ledger.Append(ctx, outcomes)
}

func (o *owner) outcome(agent string, outcome jobs.Outcome, reason string) jobs.Entry {
	return jobs.Entry{Kind: jobs.KindOutcome, JID: o.id, Agent: agent, Outcome: outcome, Reason: reason}
}
