package jobs

import (
	"cmp"
	"fmt"
	"slices"
	"sort"
	"strings"
	"time"
)

// window is the part of a Report that decides who holds the slots of a batch.
//
// An entry of KindSlot only asks for slots. Whether they are granted depends on what precedes it in the ledger, so
// every reader comes to the same answer. An owner sends the job only where it has read a grant: however many
// controllers believe that they own the batch, none can exceed the window or start an agent after a pause. For the same
// reason these rules are a part of the stored format.
type window struct {
	Batch
	state BatchState
	// tolerated is how many may fail.
	tolerated int
	// deadlines has one for each of Job.Targets, which is zero until it is granted a slot.
	deadlines []time.Time
	// disks holds, where it is not 0, the disk for which a target was granted its slot.
	disks map[int]int
	// checked holds the targets whose returns are held whatever they say, and held those returns.
	checked map[int]bool
	held    map[int]HeldReturn
	// heldFailures is how many of those have failed.
	heldFailures int
	// restarts says that a return has announced a restart.
	restarts bool
	// lost holds the targets that are lost and keep their slots.
	lost map[int]bool
	// reopens holds, in order, when each slot that was freed has had its Wait.
	reopens []time.Time
}

func newWindow(job *Job) *window {
	up := len(job.Targets) - len(job.Offline) - len(job.Unknown)
	w := &window{
		Batch: *job.Batch, tolerated: len(job.Targets), deadlines: make([]time.Time, len(job.Targets)),
		disks: map[int]int{}, checked: map[int]bool{}, held: map[int]HeldReturn{}, lost: map[int]bool{},
	}

	w.state = BatchState{Window: max(w.Size.Of(up), 1), Waiting: len(job.Targets)}
	if w.MaxFailures != "" {
		w.tolerated = w.MaxFailures.Of(up)
	}
	return w
}

func (w *window) granted(target int) bool { return !w.deadlines[target].IsZero() }

func (w *window) grant(target int, deadline time.Time, disk int) {
	w.deadlines[target] = deadline
	if disk != 0 {
		w.disks[target] = disk
	}

	w.state.Waiting--
	w.state.Running++
}

// slots is the window, which is narrower until the canaries have succeeded.
func (w *window) slots() int {
	if canaries := w.Canary - w.state.Done; canaries > 0 {
		return min(canaries, w.state.Window)
	}
	return w.state.Window
}

func (w *window) free() int {
	if w.state.Paused != "" || w.state.Stopped != "" {
		return 0
	}
	return max(w.slots()-w.state.Running-len(w.lost), 0)
}

func (w *window) blocked() bool { return len(w.lost) >= w.slots() }

// count returns the counter that a target with this result is in.
func (w *window) count(target int, result Result) *int {
	switch {
	case result.Succeeded():
		return &w.state.Done
	case result.Outcome == Returned, result.Outcome == Lost:
		return &w.state.Failed
	case result.Outcome != Pending:
		return &w.state.Skipped
	case w.granted(target):
		return &w.state.Running
	}
	return &w.state.Waiting
}

// settle moves a target between the counters when its result has changed, and frees or keeps its slot.
func (w *window) settle(target int, old, result Result) {
	from, to := w.count(target, old), w.count(target, result)
	*from--
	*to++

	// A lost agent may still be working, so it keeps its slot.
	switch held := from == &w.state.Running || w.lost[target]; {
	case held && result.Outcome == Lost && !w.SkipLost:
		w.lost[target] = true
	case held:
		delete(w.lost, target)
		if w.Wait > 0 && to != &w.state.Skipped {
			reopens := result.Time.Add(w.Wait)
			if last := len(w.reopens) - 1; last >= 0 && w.reopens[last].After(reopens) {
				reopens = w.reopens[last] // the controllers' clocks differ
			}
			w.reopens = append(w.reopens, reopens)
		}
	}

	if to == &w.state.Failed {
		w.stop(w.stopReason(result))
	}
}

// stopReason says why a failure stops the batch, or is empty. It must have been counted.
func (w *window) stopReason(failure Result) string {
	what := failure.Agent + " failed"
	if failure.Outcome == Lost {
		what = failure.Agent + " was lost"
	}

	switch {
	case w.state.Done < w.Canary:
		return "the canary " + what
	case w.Failhard:
		return what + ", and the batch has failhard"
	case w.state.Failed+w.heldFailures > w.tolerated:
		return fmt.Sprintf("%s, which is more failures than the %d allowed", what, w.tolerated)
	}
	return ""
}

func (w *window) stop(reason string) {
	w.state.Stopped = cmp.Or(w.state.Stopped, reason)
	if w.state.Stopped != "" {
		w.state.Paused, w.state.Stalled = "", false
	}
}

// applyToBatch folds in an entry that steers a batch.
func (r *Report) applyToBatch(e *Entry) {
	switch w := r.window; e.Kind {
	case KindSlot:
		for _, agent := range e.Agents {
			i, targeted := slices.BinarySearch(r.Job.Targets, agent)
			if !targeted || w.free() == 0 || !r.Waits(i) || e.Deadline.IsZero() {
				continue
			}

			w.grant(i, e.Deadline, e.Disks[agent])
			if _, checked := slices.BinarySearch(e.Checked, agent); checked {
				w.checked[i] = true
			}
		}
	case KindPause:
		if e.Outcome == Cancelled {
			w.stop(cmp.Or(e.Reason, "no reason was given"))
		}

		// A stall that was decided on an old view is ignored if a slot has come free since.
		stalled := e.Outcome == Lost
		if w.state.Paused == "" && w.state.Stopped == "" && (!stalled || w.blocked()) {
			w.state.Paused, w.state.Stalled = cmp.Or(e.Reason, "no reason was given"), stalled
		}
	case KindResume:
		if w.state.Stalled && w.blocked() {
			clear(w.lost)
		}
		w.state.Paused, w.state.Stalled = "", false
	case KindCancel:
		w.stop("it was cancelled by " + r.CancelledBy)
	}
}

// isStaleOutcome reports whether an entry is a controller's claim that an agent was never sent the job, although the
// agent has been granted a slot since that was decided.
func (r *Report) isStaleOutcome(e *Entry) bool {
	if r.window == nil || e.Kind != KindOutcome || e.Outcome == Lost || !strings.HasPrefix(e.Instance, ownPrefix) {
		return false
	}
	i, targeted := slices.BinarySearch(r.Job.Targets, e.Agent)
	return targeted && r.window.granted(i)
}

// Batch returns where the job's batch stands, or the zero value if it is none.
func (r *Report) Batch() BatchState {
	if r.window == nil {
		return BatchState{}
	}
	state := r.window.state
	if r.pending == 0 {
		state.Paused, state.Stalled = "", false
	}
	return state
}

// Waits reports whether the target of a batch with this index is yet to have its turn.
func (r *Report) Waits(target int) bool {
	return r.window != nil && !r.window.granted(target) && r.Results[target].Outcome == Pending
}

// Slot reports whether the target of a batch with this index holds a slot. deadline
// is the last moment at which it may take the job, or zero if it never had a slot.
func (r *Report) Slot(target int) (deadline time.Time, held bool) {
	w := r.window
	if w == nil {
		return time.Time{}, false
	}
	return w.deadlines[target], w.granted(target) && r.Results[target].Outcome == Pending || w.lost[target]
}

// SlotDisk returns the number of the disk for which the target of a batch with this index was granted its slot.
func (r *Report) SlotDisk(target int) int { return r.window.disks[target] }

// FreeSlots returns how many agents of a batch may start now, and when Batch.Wait
// next lets go of a slot, if it holds any. blocked says that lost agents hold them all.
func (r *Report) FreeSlots(now time.Time) (free int, next time.Time, blocked bool) {
	w := r.window
	if w == nil {
		return 0, next, false
	}

	firstClosed := sort.Search(len(w.reopens), func(i int) bool { return w.reopens[i].After(now) })
	closed := w.reopens[firstClosed:]
	if len(closed) > 0 {
		next = closed[0]
	}

	open := w.state.Window - w.state.Running - len(w.lost) - len(closed)
	return max(min(w.free(), open), 0), next, w.blocked()
}
