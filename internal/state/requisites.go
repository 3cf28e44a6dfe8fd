package state

import (
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/value"
)

// task is the running, or the previewing, of one state.
type task struct {
	node      *node
	isPreview bool
	phase     phase
	// done is closed when a parallel state has its result, and is nil for any other.
	done   chan struct{}
	result *value.Dict
}

type phase int

const (
	untouched phase = iota
	// waiting is the phase of a task whose requisites are being run.
	waiting
	started
)

func (t *task) wait() *value.Dict {
	if t.done != nil {
		<-t.done
	}
	return t.result
}

func (t *task) verdict() Result { return ResultOf(t.wait().At("result")) }
func (t *task) changed() bool   { return value.Truth(t.wait().At("changes")) }
func (t *task) skipped() bool   { return t.wait().At("__state_ran__") == value.False }

// needs returns the task on which a requisite depends: a prereq asks only
// whether its target would change.
func (r requisite) needs(target *node) *task {
	if r.kind == "prereq" {
		return &target.preview
	}
	return &target.real
}

// requisites returns those that bind the task. A preview does not wait for the
// states that asked for it.
func (t *task) requisites() []requisite {
	if !t.isPreview {
		return t.node.requisites
	}
	return slices.DeleteFunc(slices.Clone(t.node.requisites), func(r requisite) bool { return r.kind == "prerequired" })
}

// tally sums up the targets of one requisite.
type tally struct {
	failed, changed []*node
	// ran counts those that did not fail and were not skipped.
	ran, succeeded, pending int
}

func (r requisite) tally() tally {
	var sum tally
	for _, target := range r.targets {
		t := r.needs(target)
		switch t.verdict() {
		case Failed:
			sum.failed = append(sum.failed, target)
			continue
		case Succeeded:
			sum.succeeded++
		case Pending:
			sum.pending++
		}
		if !t.skipped() {
			sum.ran++
		}
		if t.changed() {
			sum.changed = append(sum.changed, target)
		}
	}
	return sum
}

// decision is what a state's requisites make of it.
type decision struct {
	// instead is its report if it must not run.
	instead *Report
	watched []*value.Dict
}

// decide waits for the task's requisites, which have all been started.
func (t *task) decide() decision {
	var d decision
	var failed []*node
	var noFailure, awaitsChanges, sawChanges, nothingPending bool
	for _, r := range t.requisites() {
		sum := r.tally()
		excused := false
		switch r.kind {
		case "require_any":
			excused = sum.ran > 0
		case "watch", "watch_any":
			excused = r.kind == "watch_any" && sum.ran > 0
			for _, n := range sum.changed {
				d.watched = append(d.watched, n.low)
			}
		case "onchanges", "onchanges_any":
			excused = r.kind == "onchanges_any" && len(sum.changed) > 0
			awaitsChanges, sawChanges = true, sawChanges || len(sum.changed) > 0
		case "onfail", "onfail_any":
			// In a test, a state with work to do might yet fail.
			excused, noFailure = true, noFailure || sum.succeeded == len(r.targets)
		case "onfail_all":
			excused, noFailure = true, noFailure || sum.succeeded > 0
		case "prereq":
			nothingPending = sum.pending == 0
		}
		if !excused {
			failed = append(failed, sum.failed...)
		}
	}
	skip := func(comment string) *Report {
		return &Report{Comment: comment, Extra: value.NewDict().Set("__state_ran__", value.False)}
	}
	switch {
	case len(failed) > 0:
		d.instead = &Report{Result: Failed, Comment: "One or more requisite failed: " + labels(failed)}
	case nothingPending:
		d.instead = &Report{Comment: "No changes detected"}
	case noFailure:
		d.instead = skip("State was not run because no onfail requisite failed")
	case awaitsChanges && !sawChanges:
		d.instead = skip("State was not run because none of the onchanges reqs changed")
	}
	return d
}

func labels(nodes []*node) string {
	names := make([]string, len(nodes))
	for i, n := range nodes {
		names[i] = n.label()
	}
	slices.Sort(names)
	return strings.Join(slices.Compact(names), ", ")
}

// frame is a task on the walk's stack, and how far through its requisites the walk is.
type frame struct {
	task       *task
	requisites []requisite
	target     int
}

// next returns the first requisite that has not been started, or nil.
func (f *frame) next() *task {
	for ; len(f.requisites) > 0; f.requisites, f.target = f.requisites[1:], 0 {
		for r := f.requisites[0]; f.target < len(r.targets); f.target++ {
			if t := r.needs(r.targets[f.target]); t.phase != started {
				return t
			}
		}
	}
	return nil
}

// reach starts a task after all that it depends on, depth first. It keeps its
// own stack, as a chain of requisites may be as long as the run.
func (r *run) reach(goal *task) {
	var stack []frame
	push := func(t *task) {
		if len(t.node.missing) > 0 {
			r.refuse(t, Report{Result: Failed, Comment: "The following requisites were not found:\n  " + strings.Join(t.node.missing, "\n  ")})
			return
		}
		t.phase = waiting
		stack = append(stack, frame{task: t, requisites: t.requisites()})
	}
	if goal.phase == untouched && !r.halted() {
		push(goal)
	}
	for len(stack) > 0 && !r.halted() {
		top := &stack[len(stack)-1]
		switch needed := top.next(); {
		case needed == nil:
			r.start(top.task)
		case needed.phase == untouched:
			push(needed)
			continue
		default:
			r.refuse(top.task, Report{Result: Failed, Comment: "Recursive requisite found: " + cycle(stack, needed)})
		}
		stack = stack[:len(stack)-1]
	}
	for _, f := range stack {
		f.task.phase = untouched
	}
}

func cycle(stack []frame, first *task) string {
	var names []string
	for _, f := range stack[slices.IndexFunc(stack, func(f frame) bool { return f.task == first }):] {
		names = append(names, f.task.node.label())
	}
	return strings.Join(append(names, first.node.label()), " needs ")
}
