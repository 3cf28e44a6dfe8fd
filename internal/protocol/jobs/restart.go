package jobs

import (
	"cmp"
	"slices"
	"time"
)

// Restart says that an agent goes away after a job, and is meant to come back.
type Restart struct {
	// What is the cause, such as "restart brine-agent".
	What string `json:"what"`
	// Machine says that the whole machine may go down, which takes longer.
	Machine bool `json:"machine,omitempty"`
	// Delay is how long after the return that begins.
	Delay time.Duration `json:"delay,omitempty"`
	// Boot, if not empty, names the present start of the machine. An agent that starts within it is not back yet.
	Boot string `json:"boot,omitempty"`
}

// Bounded returns a copy that is safe to store, whatever an agent has claimed. It is nil for nil.
func (r *Restart) Bounded() *Restart {
	const maxText, maxDelay = 128, 366 * 24 * time.Hour
	if r == nil {
		return nil
	}

	return &Restart{
		What: r.What[:min(len(r.What), maxText)], Boot: r.Boot[:min(len(r.Boot), maxText)],
		Machine: r.Machine, Delay: min(max(r.Delay, 0), maxDelay),
	}
}

// HeldReturn is a return that is not yet its agent's result, so the agent keeps its slot in the batch.
// An entry of KindBack ends that.
type HeldReturn struct {
	Result
	// Instance is the agent process that made the return.
	Instance string
	// MayRestart says that one of the job's commands may restart the agent unannounced.
	MayRestart bool
}

// Held returns the return that is held for the target with this index, if any.
func (r *Report) Held(target int) (HeldReturn, bool) {
	if r.window == nil {
		return HeldReturn{}, false
	}

	held, found := r.window.held[target]
	return held, found
}

// Restarts reports whether any agent of the batch has said that the job restarts it.
func (r *Report) Restarts() bool { return r.window != nil && r.window.restarts }

// hold reports whether an entry is dealt with, since the target's return is held.
func (r *Report) hold(e *Entry) bool {
	w := r.window
	i, targeted := slices.BinarySearch(r.Job.Targets, e.Agent)
	if w == nil || !targeted {
		return false
	}
	if _, held := w.held[i]; held {
		return true
	}

	// An agent that was lost has been counted as failed, and a late return gives its slot back.
	if e.Kind != KindReturn || r.Results[i].Outcome != Pending {
		return false
	}

	// A command line does not show what a script does, so a canary is watched after any command.
	mayRestart := e.MayRestart || e.RanCommand && e.Retcode == 0 && w.state.Done < w.Canary
	if e.Restart == nil && !mayRestart && !w.checked[i] {
		return false
	}

	// After a restore, the slot may be one that the backup lacks.
	if !w.granted(i) {
		w.grant(i, r.Job.Created, 0)
	}

	result := e.Result()
	w.held[i] = HeldReturn{Result: result, Instance: e.Instance, MayRestart: mayRestart}
	if e.Restart != nil {
		w.restarts = true
		r.Results[i].Restart, r.Results[i].Reason = e.Restart, ReasonRestarting
	}

	// A failure counts at once. Otherwise other slots would be refilled while this agent comes back.
	if !result.Succeeded() {
		w.heldFailures++
		w.stop(w.stopReason(result))
	}
	return true
}

// release forgets a held return, which is about to be settled.
func (w *window) release(target int) {
	if !w.held[target].Succeeded() {
		w.heldFailures--
	}
	delete(w.held, target)
}

// applyBack folds in an entry of KindBack, and reports whether it changed an agent's result.
func (r *Report) applyBack(e *Entry) bool {
	i, targeted := slices.BinarySearch(r.Job.Targets, e.Agent)
	held, found := r.Held(i)
	if !targeted || !found {
		return false
	}
	r.window.release(i)

	result := held.Result
	result.Time = e.Time
	if e.Reason != "" {
		result.Reason, result.Retcode = e.Reason, cmp.Or(result.Retcode, 1)
	}

	if e.Outcome == Lost && !r.window.SkipLost {
		r.window.stop(e.Agent + " " + e.Reason)
	}
	return r.settle(result)
}

// releaseHeld is for a job that an older controller has finished, which knows of no held returns.
func (r *Report) releaseHeld() {
	if r.window == nil {
		return
	}

	for i, held := range r.window.held {
		r.window.release(i)
		r.settle(held.Result)
	}
}
