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
	for ; len(f.requisites) > 0; f.requisites, f.target = f.requisites[1:], 0 {
		for r := f.requisites[0]; f.target < len(r.targets); f.target++ {
			target := r.targets[f.target]
			if held := target.real.heldBy; f.task.isPreview && held != nil && held.phase == waiting {
				f.task.makeDoWithPreview(target)
			}
			if t := f.task.needs(r, target); t.phase != started {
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
			stack = stack[:len(stack)-1]
		case needed.phase == untouched:
			push(needed)
		default:
			stack = r.breakLoop(stack, needed)
		}
	}
	for _, f := range stack {
		f.task.phase = untouched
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
		wanted := needed
		for i, f := range slices.Backward(loop) {
			if f.task.isPreview && !wanted.isPreview {
				f.task.makeDoWithPreview(wanted.node)
				for _, abandoned := range loop[i+1:] {
					abandoned.task.phase, abandoned.task.heldBy = untouched, needed
				}
				return stack[:start+i+1]
			}
			wanted = f.task
		}
	}

	var names []string
	for _, f := range loop {
		names = append(names, f.task.node.label())
	}
	comment := "Recursive requisite found: " + strings.Join(append(names, needed.node.label()), " needs ")
	r.refuse(loop[len(loop)-1].task, Report{Result: Failed, Comment: comment})
	return stack[:len(stack)-1]
}
