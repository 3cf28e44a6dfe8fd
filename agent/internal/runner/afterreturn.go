package runner

import (
	"context"
	"fmt"
	"time"

	"github.com/brinemesh/brine/agent/internal/lineage"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/protocol/jobs"
	"github.com/brinemesh/brine/internal/worker"
)

// sendTimeout is how long the machine stays up for a controller to store the outbox.
const sendTimeout = 5 * time.Second

func (r *Run) setAfterReturn(action function.DeferredAction) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.afterReturn = &action
}

func (r *Run) setShutdown(action function.DeferredAction) {
	r.mu.Lock()
	defer r.mu.Unlock()

	if action.Do == nil {
		r.scheduled = &action
	} else {
		r.shutdown = &action
	}
}

// restartAfter returns the restart that follows a job, or nil.
// A stop that the job itself has asked for is none, since nobody expects the agent back.
func (r *Runner) restartAfter(run *Run) *jobs.Restart {
	run.mu.Lock()
	action, shutdown, scheduled := run.afterReturn, run.shutdown, run.scheduled
	run.mu.Unlock()

	if shutdown != nil && run.killed() == nil {
		if !shutdown.Restarts {
			return nil
		}
		return &jobs.Restart{What: shutdown.What, Machine: true}
	}

	var restart *jobs.Restart
	_, draining := r.State()
	switch {
	case action != nil && !action.Restarts:
	case draining:
		// The signal does not say whether the service restarts, or the machine.
		restart = &jobs.Restart{What: "the agent was told to stop while the job ran", Machine: true}
	case action != nil && shutdown == nil:
		restart = &jobs.Restart{What: action.What}
	case r.Retiring != nil && r.Retiring():
		restart = &jobs.Restart{What: "restart the agent after an upgrade"}
	}

	if scheduled == nil || !scheduled.Restarts {
		return restart
	}
	reboot := &jobs.Restart{What: scheduled.What, Machine: true, Delay: scheduled.Delay}
	if restart != nil {
		reboot.Boot = lineage.Boot() // the agent starts once before the machine does
	}
	return reboot
}

// commands reports whether the job ran any, and whether one looks as if it may yet end the agent.
// Neither matters if something else is due to end it.
func (r *Run) commands() (ran, mayRestart bool) {
	r.mu.Lock()
	defer r.mu.Unlock()

	if r.afterReturn != nil || r.shutdown != nil {
		return false, false
	}
	return r.view.RanCommand.Load(), r.view.MayRestart.Load()
}

// ShutDown takes the machine down, if the job has asked for that and was not killed.
func (r *Run) ShutDown() error {
	r.mu.Lock()
	action := r.shutdown
	r.mu.Unlock()

	if action == nil || r.killed() != nil {
		return nil
	}
	return r.perform(action)
}

func (r *Run) perform(action *function.DeferredAction) error {
	r.env.Log.Info().Str("jid", string(r.job.ID)).Str("action", action.What).
		Msg("job returned; running its deferred action")
	ctx, cancel := context.WithTimeout(context.Background(), worker.ActionTimeout)
	defer cancel()

	if err := action.Do(ctx); err != nil {
		return fmt.Errorf("cannot %s: %w", action.What, err)
	}
	return nil
}

func (r *Runner) runAfterReturn(run *Run) {
	run.mu.Lock()
	action, goingDown := run.afterReturn, run.shutdown != nil
	run.mu.Unlock()

	var err error
	_, draining := r.State()
	switch {
	case goingDown:
		ctx, cancel := context.WithTimeout(context.Background(), sendTimeout)
		defer cancel()
		r.Outbox.Flush(ctx) // what is left is sent after the next start
		err = run.ShutDown()
	case action == nil:
	case draining:
		// A restart now would undo the stop that someone has asked for.
		r.Env.Log.Warn().Str("jid", string(run.job.ID)).Str("action", action.What).
			Msg("skipping the job's deferred action, as the agent is already stopping")
	default:
		err = run.perform(action)
	}
	if err == nil {
		return
	}

	r.Env.Log.Error().Err(err).Str("jid", string(run.job.ID)).Msg("job returned, but failed afterwards")

	// A batch need not wait out its time. A tool that is killed along with the agent has not failed.
	if _, draining := r.State(); !draining && !run.job.ID.IsRun() {
		reason := fmt.Sprintf("did not restart: %.200s", err)
		r.Outbox.PutInMemory(jobs.Entry{Kind: jobs.KindBack, JID: run.job.ID, Outcome: jobs.Lost, Reason: reason})
	}
}
