package runner

import (
	"errors"

	"github.com/brinemesh/brine/agent/internal/journal"
	"github.com/brinemesh/brine/internal/protocol/bus"
	"github.com/brinemesh/brine/internal/protocol/jobs"
)

// HandleOrder acts on one order, without waiting for any job. fetch pulls a job too large for the order.
func (r *Runner) HandleOrder(order bus.Order, fetch func(bus.Chunk) ([]byte, error)) {
	id := jobs.ID(order.JID)
	if id.Check() != nil {
		r.Report(true)
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	mark, seen := r.Journal.Lookup(id, order.Sent)
	if !seen {
		mark = journal.Mark{JID: id, Expires: order.Expires}
	}
	outcome, reason := jobs.Undelivered, "it did not reach the agent before its deadline"
	if order.Action == bus.Cancel {
		outcome, reason = jobs.Cancelled, "it was cancelled before it started"
	}

	t := r.findLocked(id)
	switch {
	// The job is in the table.
	case t != nil && order.Action == bus.Cancel && t.phase == running:
		t.run.Kill(errors.New("it was cancelled"))
	case t != nil && order.Action == bus.Cancel && t.phase < running:
		r.removeLocked(t)
		r.decline(mark, outcome, reason)
	case t != nil && order.Action == bus.Recall && t.phase < running:
		r.removeLocked(t)
		r.decline(mark, jobs.Cancelled, "its user was removed, or lost the grant, before it started")

	// The order is a repeat, so the controller has missed the answer.
	case t != nil || seen && mark.State != journal.Declined:
		r.Report(true)
	case seen:
		r.decline(mark, outcome, reason)
	case r.Journal.MayHaveSeen(order):
		r.failUnknown(mark)

	// The job is new.
	case order.Action == bus.Withdraw || order.Action == bus.Cancel:
		if !r.Journal.MayHaveForgotten(order.Expires) {
			r.decline(mark, outcome, reason)
		}
	case order.Action != bus.Run || r.Clock() > order.Deadline:
		// If the controller misjudged this agent's clock, a heartbeat puts it right.
		r.Report(true)
	case r.draining:
		r.decline(mark, jobs.Undelivered, reasonDraining)
	default:
		r.admitLocked(&task{mark: mark}, order, fetch)
	}
}

const reasonDraining = "the agent was shutting down"

// decline promises never to run a job, and tells the controller.
func (r *Runner) decline(mark journal.Mark, outcome jobs.Outcome, reason string) {
	if mark.JID.IsRun() {
		r.Env.Log.Warn().Str("function", mark.Function).Str("reason", reason).Msg("the agent's own run did not start")
		r.Journal.Remember(journal.Mark{JID: mark.JID, State: journal.Declined, Volatile: true})
		return
	}
	mark.State, mark.Volatile = journal.Declined, false
	r.Journal.Remember(mark)
	r.working.Go(func() {
		// Without the disk the promise still holds: orders name an instance, and
		// the job's owner sends none once it has read this outcome.
		_ = r.Journal.Record(mark)
		r.Outbox.PutInMemory(jobs.Entry{Kind: jobs.KindOutcome, JID: mark.JID, Outcome: outcome, Reason: reason})
	})
}
