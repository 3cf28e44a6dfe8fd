package runner

import (
	"context"
	"time"
)

// lastActLimit bounds an action that only sets something going.
const lastActLimit = time.Minute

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

func (r *Runner) runLastAct(run *Run) {
	run.mu.Lock()
	act := run.lastAct
	run.mu.Unlock()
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
