package runner

import (
	"time"

	"github.com/brinemesh/brine/agent/internal/journal"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/protocol/jobs"
)

func (r *Runner) work(t *task) {
	mark := t.mark
	mark.State = journal.Started
	var err error
	if !mark.Volatile {
		err = r.Outbox.CheckRoom()
	}
	if err == nil {
		err = r.Journal.Record(mark)
	}
	if err != nil {
		r.Env.Log.Error().Err(err).Msgf("job %s cannot start", mark.JID)
		r.decline(mark, jobs.Undelivered, "the agent could not record it: "+err.Error())
		return
	}
	r.Env.Log.Info().Msgf("job %s: running %s", mark.JID, mark.Function)
	defer t.run.Close()
	defer r.runAfterReturn(t.run)

	began := time.Now()
	entry, _ := t.run.Execute(r.Ordered)
	if entry.Retcode == 0 && r.Undeliverable != nil && r.Undeliverable(t.run.job) {
		entry.Retcode = function.RetcodeSoftFailure
	}
	entry.Restart = r.restartAfter(t.run)
	entry.RanCommand, entry.MayRestart = t.run.commands()
	if r.Ran != nil {
		r.Ran(entry.Retcode, time.Since(began))
	}
	if r.Ended != nil {
		r.Ended(t.run.job, entry.Result())
	}
	if r.Withhold {
		entry.Data, entry.Retcodes, entry.Outputter = jobs.Text("The job ran. The agent withholds its return, since pub_ret is off."), nil, ""
	}
	if mark.JID.IsRun() {
		entry.Run = jobs.Abridged(t.run.job.Request)
	}
	r.mu.Lock()
	t.run = nil // whoever reads the return must not find the job still running
	t.phase = returning
	r.mu.Unlock()
	r.finish(mark, entry)
}

func (r *Runner) finish(mark journal.Mark, entry jobs.Entry) {
	if mark.JID.IsRun() && entry.Run == nil {
		entry.Run = &jobs.Request{
			Calls: []jobs.Call{{Function: mark.Function}}, Schedule: mark.Schedule, Trigger: mark.Trigger,
		}
	}
	if mark.Unreported {
		r.Env.Log.Debug().Msgf("job %s ended with retcode %d, and is not reported", mark.JID, entry.Retcode)
	} else if mark.Volatile {
		r.Outbox.PutInMemory(entry)
	} else if err := r.Outbox.PutOnDisk(entry); err != nil {
		// The journal keeps it as started, so that a crash now is still reported.
		r.Env.Log.Error().Err(err).Msgf("the return of job %s cannot be written to disk, and is sent from memory", mark.JID)
		mark.State = journal.Finished
		r.Journal.Remember(mark)
		return
	}
	r.markFinished(mark)
}

func (r *Runner) markFinished(mark journal.Mark) {
	mark.State = journal.Finished
	if err := r.Journal.Record(mark); err != nil {
		r.Env.Log.Error().Err(err).Msgf("job %s cannot be marked as finished", mark.JID)
	}
}

// Recover returns a failure for each job that was running when the agent last died.
// The outbox must have adopted its folder first. On a copied disk it returns none: the original may still run them.
func (r *Runner) Recover(copied bool) {
	for _, mark := range r.Journal.Interrupted() {
		if copied || r.Outbox.HasReturn(mark.JID) {
			r.markFinished(mark)
			continue
		}
		r.Env.Log.Warn().Msgf("job %s (%s) was running when the agent died, and returns as failed", mark.JID, mark.Function)
		r.finish(mark, failure(mark.JID, "The agent stopped while this job was running. It was not run again, and may have done part of its work."))
	}
}
