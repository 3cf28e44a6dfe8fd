package runner

import (
	"time"

	"github.com/brinemesh/brine/agent/internal/journal"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/protocol/jobs"
)

// work takes a job from its record in the journal to its return in the outbox.
func (r *Runner) work(t *task) {
	mark := t.mark
	mark.State = journal.Started
	if err := r.recordStart(mark); err != nil {
		r.Env.Log.Error().Err(err).Str("jid", string(mark.JID)).Msg("job cannot start")
		r.decline(mark, jobs.Undelivered, "the agent could not record it: "+err.Error())
		return
	}
	r.Env.Log.Info().Str("jid", string(mark.JID)).Str("function", mark.Function).Msg("job started")

	run := t.run
	defer run.Close()
	entry := r.execute(run)

	// Whoever reads the return must not find the job still running.
	r.mu.Lock()
	t.run, t.phase = nil, returning
	r.mu.Unlock()

	r.finish(mark, entry)
	r.runAfterReturn(run)
}

// recordStart fails if the job, or later its return, could not be kept.
func (r *Runner) recordStart(mark journal.Mark) error {
	if !mark.Volatile {
		if err := r.Outbox.CheckRoom(); err != nil {
			return err
		}
	}
	return r.Journal.Record(mark)
}

// execute runs a job, and returns what the controllers get of it.
func (r *Runner) execute(run *Run) jobs.Entry {
	began := time.Now()
	entry, _ := run.Execute(r.Ordered)
	if entry.Retcode == 0 && r.Undeliverable != nil && r.Undeliverable(run.job) {
		entry.Retcode = function.RetcodeSoftFailure
	}
	entry.Restart = r.restartAfter(run)
	entry.RanCommand, entry.MayRestart = run.commands()

	if r.Ran != nil {
		r.Ran(entry.Retcode, time.Since(began))
	}
	if r.Ended != nil {
		r.Ended(run.job, entry.Result())
	}

	if r.Withhold {
		entry.Data = jobs.Text("The job ran. The agent withholds its return, since pub_ret is off.")
		entry.Retcodes, entry.Outputter = nil, ""
	}
	if run.job.ID.IsRun() {
		entry.Run = jobs.Abridged(run.job.Request)
	}
	return entry
}

// finish queues a return, and then marks its job as finished.
func (r *Runner) finish(mark journal.Mark, entry jobs.Entry) {
	if mark.JID.IsRun() && entry.Run == nil {
		entry.Run = &jobs.Request{
			Calls: []jobs.Call{{Function: mark.Function}}, Schedule: mark.Schedule, Trigger: mark.Trigger,
		}
	}
	if mark.Unreported {
		r.Env.Log.Debug().Str("jid", string(mark.JID)).Int("retcode", entry.Retcode).
			Msg("job ended, and is not reported")
	} else if mark.Volatile {
		r.Outbox.PutInMemory(entry)
	} else if err := r.Outbox.PutOnDisk(entry); err != nil {
		// The journal keeps it as started, so that a crash now is still reported.
		r.Env.Log.Error().Err(err).Str("jid", string(mark.JID)).
			Msg("the return cannot be written to disk, and is sent from memory")
		mark.State = journal.Finished
		r.Journal.Remember(mark)
		return
	}
	r.markFinished(mark)
}

func (r *Runner) markFinished(mark journal.Mark) {
	mark.State = journal.Finished
	if err := r.Journal.Record(mark); err != nil {
		r.Env.Log.Error().Err(err).Str("jid", string(mark.JID)).Msg("job cannot be marked as finished")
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

		r.Env.Log.Warn().Str("jid", string(mark.JID)).Str("function", mark.Function).
			Msg("job was running when the agent died, and returns as failed")
		r.finish(mark, failure(mark.JID,
			"The agent stopped while this job was running. It was not run again, and may have done part of its work."))
	}
}
