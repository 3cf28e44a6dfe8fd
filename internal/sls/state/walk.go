package state

import (
	"slices"
	"strings"
)

// frame is a task on the walk's stack, and how far through its requisites the walk is.
type frame struct {
	task       *task
	requisites []requisite
	target     int
}

// next returns the first requisite that has not been started, or nil.
func (f *frame) next() *task {
	for len(f.requisites) > 0 {
		r := f.requisites[0]
		for ; f.target < len(r.targets); f.target++ {
			target := r.targets[f.target]

			// breakLoop may have found that the target cannot run yet.
			held := target.real.heldBy
			if f.task.isPreview && held != nil && held.phase == waiting {
				f.task.usePreviewOf(target)
			}

			if t := f.task.needs(r, target); t.phase != started {
				return t
			}
		}
		f.requisites, f.target = f.requisites[1:], 0
	}
	return nil
}

// runWithRequisites starts a task after all that it depends on, depth first. It keeps its
// own stack, as a chain of requisites may be as long as the run.
func (r *run) runWithRequisites(goal *task) {
	var stack []frame
	push := func(t *task) {
		if len(t.node.missing) > 0 {
			comment := "The following requisites were not found:\n  " + strings.Join(t.node.missing, "\n  ")
			r.finishWithoutCall(t, Report{Result: Failed, Comment: comment})
			return
		}
		t.phase = waiting
		stack = append(stack, frame{task: t, requisites: t.requisites()})
	}
	if goal.phase == notStarted && !r.halted() {
		push(goal)
	}

	for len(stack) > 0 && !r.halted() {
		top := &stack[len(stack)-1]
		switch needed := top.next(); {
		case needed == nil:
			r.start(top.task)
			stack = stack[:len(stack)-1]
		case needed.phase == notStarted:
			push(needed)
		default:
			stack = r.breakLoop(stack, needed)
		}
	}

	// What is left was cut short by a halt, and gets no result.
	for _, f := range stack {
		f.task.phase = notStarted
	}
}

// breakLoop deals with a top frame that needs a task lower on the stack, and returns what is left of the stack.
//
// A preview runs its requisites for real. One of those may have to wait for the very
// state that asked for the preview. That is no fault: it is previewed too.
func (r *run) breakLoop(stack []frame, needed *task) []frame {
	start := len(stack) - 1
	for stack[start].task != needed {
		start--
	}
	loop := stack[start:]

	if slices.ContainsFunc(loop, func(f frame) bool { return f.requisites[0].kind == "prerequired" }) {
		// Go back to the last preview that waits for a real run, and drop what was begun for that.
		wanted := needed
		for i, f := range slices.Backward(loop) {
			if f.task.isPreview && !wanted.isPreview {
				f.task.usePreviewOf(wanted.node)
				for _, abandoned := range loop[i+1:] {
					abandoned.task.phase, abandoned.task.heldBy = notStarted, needed
				}
				return stack[:start+i+1]
			}
			wanted = f.task
		}
	}

	// Any other loop is a fault of the tree.
	var names []string
	for _, f := range loop {
		names = append(names, f.task.node.label())
	}
	comment := "Recursive requisite found: " + strings.Join(append(names, needed.node.label()), " needs ")
	r.finishWithoutCall(loop[len(loop)-1].task, Report{Result: Failed, Comment: comment})
	return stack[:len(stack)-1]
}
