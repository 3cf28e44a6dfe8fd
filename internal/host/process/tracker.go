package process

import (
	"context"
	"sync"
	"syscall"
)

// Tracker knows the commands that are running under a context.
type Tracker struct {
	mu sync.Mutex
	// trees maps each command to whether it has been told to end.
	trees map[*tree]bool
	// doomed holds those that have ended after such a signal, and may have left processes.
	doomed []*tree
}

type trackerKey struct{}

// NewTracker returns a tracker with no commands.
func NewTracker() *Tracker { return &Tracker{trees: map[*tree]bool{}} }

// WithTracker returns a context under which Run reports its commands to tracker.
func WithTracker(ctx context.Context, tracker *Tracker) context.Context {
	return context.WithValue(ctx, trackerKey{}, tracker)
}

// Signal sends a signal to every process of the commands that are running now.
// If the signal Terminates, those that outlive it are killed when the context
// ends, even if their command has exited by then.
func (t *Tracker) Signal(signal syscall.Signal) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for tree, doomed := range t.trees {
		t.trees[tree] = doomed || Terminates(signal)
		tree.signal(signal)
	}
}

// KillDoomed does now what Signal leaves for the end of the context. It is for a process that is about to exit.
func (t *Tracker) KillDoomed() {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, tree := range t.doomed {
		tree.kill()
	}
}

// track adds a command to the context's tracker, and returns what to call when it has ended.
func track(ctx context.Context, tree *tree, release func()) (ended func()) {
	t, ok := ctx.Value(trackerKey{}).(*Tracker)
	if !ok {
		return release
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.trees[tree] = false
	return func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		if t.trees[tree] {
			t.doomed = append(t.doomed, tree)
			context.AfterFunc(ctx, func() {
				tree.kill()
				release()
			})
		} else {
			release()
		}
		delete(t.trees, tree)
	}
}
