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

const (
	// sendTimeout is how long the machine stays up for a controller to store the outbox.
	sendTimeout = 5 * time.Second
)

func (r *Run) setAfterReturn(act function.DeferredAction) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.afterReturn = &act
}

func (r *Run) setShutdown(act function.DeferredAction) {
	r.mu.Lock()
	defer r.mu.Unlock()

	if act.Do == nil {
		r.scheduled = &act
	} else {
		r.shutdown = &act
	}
}

// restartAfter returns the restart that follows a job, or nil.
// A stop that the job itself has asked for is none, since nobody expects the agent back.
func (r *Runner) restartAfter(run *Run) *jobs.Restart {
	run.mu.Lock()
	act, shutdown, scheduled := run.afterReturn, run.shutdown, run.scheduled
	run.mu.Unlock()

	if shutdown != nil && run.killed() == nil {
		if !shutdown.Restarts {
			return nil
		}
		return &jobs.Restart{What: shutdown.What, Machine: true}
	}

	var restart *jobs.Restart
	switch _, draining := r.State(); {
	case act != nil && !act.Restarts:
	case draining:
		// The signal does not say whether the service restarts, or the machine.
		restart = &jobs.Restart{What: "the agent was told to stop while the job ran", Machine: true}
	case act != nil && shutdown == nil:
		restart = &jobs.Restart{What: act.What}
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
	act := r.shutdown
	r.mu.Unlock()

	if act == nil || r.killed() != nil {
		return nil
	}
	return r.perform(act)
}

func (r *Run) perform(act *function.DeferredAction) error {
	r.env.Log.Info().Msgf("job %s has returned: %s", r.job.ID, act.What)
	ctx, cancel := context.WithTimeout(context.Background(), worker.ActTimeout)
	defer cancel()

	if err := act.Do(ctx); err != nil {
		return fmt.Errorf("cannot %s: %w", act.What, err)
	}
	return nil
}

func (r *Runner) runAfterReturn(run *Run) {
	run.mu.Lock()
	act, goingDown := run.afterReturn, run.shutdown != nil
	run.mu.Unlock()

	var err error
	switch _, draining := r.State(); {
	case goingDown:
		ctx, cancel := context.WithTimeout(context.Background(), sendTimeout)
		defer cancel()
		r.Outbox.Flush(ctx) // what is left is sent after the next start
		err = run.ShutDown()
	case act == nil:
	case draining:
		// A restart now would undo the stop that someone has asked for.
		r.Env.Log.Warn().Msgf("job %s: skipping %s, as the agent is already stopping", run.job.ID, act.What)
	default:
		err = run.perform(act)
	}
	if err == nil {
		return
	}

	r.Env.Log.Error().Err(err).Msgf("job %s has returned, but failed afterwards", run.job.ID)

	// A batch need not wait out its time. A tool that is killed along with the agent has not failed.
	if _, draining := r.State(); !draining && !run.job.ID.IsRun() {
		reason := fmt.Sprintf("did not restart: %.200s", err)
		r.Outbox.PutInMemory(jobs.Entry{Kind: jobs.KindBack, JID: run.job.ID, Outcome: jobs.Lost, Reason: reason})
	}
}
