package runner

import (
	"context"
	"fmt"
	"time"
)

const (
	// lastActLimit bounds an action that only sets something going.
	lastActLimit = time.Minute
	// sendPatience is how long the machine stays up for a controller to store the outbox.
	sendPatience = 5 * time.Second
)

// lastAct is what a job leaves to be done once its return is safe.
type lastAct struct {
	what   string
	action func(context.Context) error
}

func (r *Run) setLastAct(what string, action func(context.Context) error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.lastAct = &lastAct{what, action}
}

func (r *Run) setShutdown(what string, action func(context.Context) error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.shutdown = &lastAct{what, action}
}

// ShutDown takes the machine down, if the job has asked for that and was not killed.
func (r *Run) ShutDown() error {
	r.mu.Lock()
	act := r.shutdown
	r.mu.Unlock()
	if act == nil || r.killed() != nil {
		return nil
	}
	r.env.Log.Info().Msgf("job %s has returned: %s", r.job.ID, act.what)
	ctx, cancel := context.WithTimeout(context.Background(), lastActLimit)
	defer cancel()
	if err := act.action(ctx); err != nil {
		return fmt.Errorf("%s: %w", act.what, err)
	}
	return nil
}

func (r *Runner) runLastAct(run *Run) {
	run.mu.Lock()
	act, goingDown := run.lastAct, run.shutdown != nil
	run.mu.Unlock()
	if goingDown {
		ctx, cancel := context.WithTimeout(context.Background(), sendPatience)
		defer cancel()
		r.Outbox.Flush(ctx) // what is left is sent after the next start
		if err := run.ShutDown(); err != nil {
			r.Env.Log.Error().Err(err).Msgf("job %s has returned, but failed afterwards", run.job.ID)
		}
		return
	}
	if act == nil {
		return
	}
	// A restart now would undo the stop that someone has asked for.
	if _, draining := r.State(); draining {
		r.Env.Log.Warn().Msgf("job %s: skipping %s, as the agent is already stopping", run.job.ID, act.what)
		return
	}
	r.Env.Log.Info().Msgf("job %s has returned: %s", run.job.ID, act.what)
	ctx, cancel := context.WithTimeout(context.Background(), lastActLimit)
	defer cancel()
	if err := act.action(ctx); err != nil {
		r.Env.Log.Error().Err(err).Msgf("job %s: cannot %s", run.job.ID, act.what)
	}
}
