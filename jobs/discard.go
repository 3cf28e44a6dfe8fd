package jobs

import (
	"context"
	"slices"

	"github.com/brinemesh/brine/bus"
)

// Discards says which returns a ledger marks as Transient, with the output and the steps that led to them.
type Discards struct {
	// All is job_cache: False, and Runners is runner_returns: False.
	All, Runners bool
}

const notKept = "[the return is not kept, since job_cache or runner_returns is off]"

func (l *Ledger) markTransient(ctx context.Context, e *Entry) error {
	switch {
	case e.Kind != KindReturn && e.Kind != KindOutput && e.Kind != KindProgress && e.Kind != KindPlan:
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

// Outlines returns what is to be kept of a job's entries once its returns are erased.
func Outlines(entries []Entry) (kept []Entry) {
	for _, e := range entries {
		if !e.Transient || e.Kind == KindReturn {
			e.discard()
			kept = append(kept, e)
		}
	}
	return kept
}

// HasDiscarded reports whether a job has ended, and its returns are not kept.
func (c *Client) HasDiscarded(ctx context.Context, id ID) bool {
	report, err := c.ledger.Report(ctx, id, false)
	return err == nil && report.Pending() == 0 && slices.ContainsFunc(report.Results, func(r Result) bool { return r.Discarded })
}
