package jobs

import (
	"context"
	"slices"

	"github.com/brinemesh/brine/internal/protocol/bus"
)

// Discards says which returns a ledger marks as Transient, with the output and the steps that led to them.
type Discards struct {
	// All is job_cache: False, and Runners is runner_returns: False.
	All, Runners bool
}

const notKept = "[the return is not kept, since job_cache or runner_returns is off]"

func (l *Ledger) markTransient(ctx context.Context, e *Entry) error {
	hasJobData := e.Kind == KindReturn || e.Kind == KindOutput || e.Kind == KindProgress || e.Kind == KindPlan
	if !hasJobData {
		return nil
	}

	switch {
	case l.Discards.All:
		e.Transient = true
	case l.Discards.Runners && e.Run == nil:
		job, err := l.Job(ctx, e.JID)
		if err != nil && bus.CodeOf(err) != bus.NotFound {
			return err
		}
		e.Transient = job != nil && job.Runner
	}
	return nil
}

func (e *Entry) dropData() {
	e.Data, e.Blob, e.Size, e.Outputter = Text(notKept), "", 0, ""
}

// discard makes an entry what is left of it once its job's returns are erased.
func (e *Entry) discard() {
	if e.Transient {
		e.dropData()
	}
	e.Transient, e.Discarded = false, true
}

// isErasedReturn reports whether a loaded entry holds a notice in place of its return. Nobody may mistake that for the
// return.
func (e *Entry) isErasedReturn() bool {
	return e.Kind == KindReturn && (e.Discarded || e.Transient && e.blobGone)
}

func erased(id ID) error {
	return bus.Errorf(bus.NotFound, "job %s has ended, and its returns were erased before they were read, since "+
		"job_cache or runner_returns is off. To see each outcome: brine jobs show %[1]s", id)
}

// WithoutReturns returns what is to be kept of a job's entries once its returns are erased.
func WithoutReturns(entries []Entry) (kept []Entry) {
	for _, e := range entries {
		if !e.Transient || e.Kind == KindReturn {
			e.discard()
			kept = append(kept, e)
		}
	}
	return kept
}

// Discarded returns the report of a job that has ended and whose returns are not kept, and nil for any other.
func (c *Client) Discarded(ctx context.Context, id ID) *Report {
	report, err := c.ledger.Report(ctx, id, false)
	isDiscarded := func(r Result) bool { return r.Discarded }
	if err != nil || report.Pending() > 0 || !slices.ContainsFunc(report.Results, isDiscarded) {
		return nil
	}
	return report
}
