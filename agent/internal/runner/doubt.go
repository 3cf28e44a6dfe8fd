package runner

import "github.com/brinemesh/brine/agent/internal/journal"

// failUnknown answers an order for a job that the journal may have lost. The agent can
// neither start it nor promise that it never ran, so it returns as failed.
func (r *Runner) failUnknown(mark journal.Mark) {
	mark.State = journal.Finished
	r.Journal.Remember(mark)

	r.working.Go(func() {
		if r.Outbox.HasReturn(mark.JID) {
			r.markFinished(mark)
			return
		}

		r.Env.Log.Warn().Str("jid", string(mark.JID)).
			Msg("the journal cannot tell whether this job has run, so it returns as failed")
		r.finish(mark, failure(mark.JID, "The agent's journal is damaged or does not reach back to this job, "+
			"so the job may have started here before. It was not started now."))
	})
}
