package state

import (
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/lang/value"
)

// task is the running, or the previewing, of one state.
type task struct {
	node      *node
	isPreview bool
	phase     phase
	// done is closed when a parallel state has its result, and is nil for any other.
	done   chan struct{}
	result *value.Dict
	// withheld is true if it had work to do, and did not run since a state that names it in prereq failed.
	withheld bool

	// heldBy is a task that this one was found to wait for.
	heldBy *task
	// previewed holds the requisites of a preview that cannot run before it.
	previewed map[*node]bool
}

// phase is how far a task has come.
type phase int

const (
	notStarted phase = iota
	// waiting is the phase of a task whose requisites are being run.
	waiting
	started
)

// wait returns the result of a task that has started, once it has one.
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
func (t *task) needs(r requisite, target *node) *task {
	if r.kind == "prereq" || t.previewed[target] {
		return &target.preview
	}
	return &target.real
}

// usePreviewOf has a preview depend on a target's preview, where it would wait for the target itself.
func (t *task) usePreviewOf(target *node) {
	if t.previewed == nil {
		t.previewed = map[*node]bool{}
	}
	t.previewed[target] = true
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
	failed, withheld, changed []*node
	// ran counts those that did not fail and were not skipped.
	ran, succeeded, pending int
}

func (t *task) tally(r requisite) tally {
	var sum tally
	for _, target := range r.targets {
		needed := t.needs(r, target)
		switch needed.verdict() {
		case Failed:
			sum.failed = append(sum.failed, target)
			continue
		case Succeeded:
			sum.succeeded++
		case Pending:
			sum.pending++
		}

		if needed.withheld {
			sum.withheld = append(sum.withheld, target)
		} else if !needed.skipped() {
			sum.ran++
		}
		// A preview need not say what would change.
		if needed.changed() || needed.isPreview && needed.verdict() == Pending {
			sum.changed = append(sum.changed, target)
		}
	}

	return sum
}

// decision is what a state's requisites make of it.
type decision struct {
	// instead is its report if it must not run.
	instead  *Report
	withheld bool
	watched  []*value.Dict
}

// decide waits for the task's requisites, which have all been started.
func (t *task) decide() decision {
	var d decision
	var failed, withheld, failedFirst []*node
	// failed and withheld collect the targets that fail this state. failedFirst
	// collects the states that name it in prereq, and did not succeed.
	var noFailure, awaitsChanges, sawChanges, nothingPending bool

	for _, r := range t.requisites() {
		sum := t.tally(r)

		// An excused requisite's failed targets do not fail this state.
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
			awaitsChanges = true
			sawChanges = sawChanges || len(sum.changed) > 0
			sum.withheld = nil // it changed nothing, which is all that is asked
		case "onfail", "onfail_any":
			// In a test, a state with work to do might yet fail.
			excused = true
			noFailure = noFailure || sum.succeeded == len(r.targets)
		case "onfail_all":
			excused = true
			noFailure = noFailure || sum.succeeded > 0
		case "prereq":
			nothingPending = sum.pending == 0
		case "prerequired":
			excused = true
			failedFirst = slices.Concat(failedFirst, sum.failed, sum.withheld)
		}

		if !excused {
			failed = append(failed, sum.failed...)
			withheld = append(withheld, sum.withheld...)
		}
	}

	// As in Salt, a state that a failed prereq holds back keeps the verdict of its preview.
	preview := &t.node.preview
	if len(failedFirst) > 0 && len(failed) == 0 && preview.phase == started && preview.verdict() != Failed {
		comment := "State was not run because a state that names it in prereq failed: " + labels(failedFirst)
		d.instead = &Report{Result: preview.verdict(), Comment: comment}
		d.withheld = preview.verdict() == Pending
		return d
	}
	failed = slices.Concat(failed, withheld, failedFirst)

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

// labels names states in a comment: sorted, and each once.
func labels(nodes []*node) string {
	names := make([]string, len(nodes))
	for i, n := range nodes {
		names[i] = n.label()
	}
	slices.Sort(names)
	return strings.Join(slices.Compact(names), ", ")
}
