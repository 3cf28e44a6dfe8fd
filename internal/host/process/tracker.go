package process

import (
	"context"
	"sync"
	"syscall"
)

// Tracker knows the commands that are running under a context.
type Tracker struct {
	// Observe, if set before first use, hears of each command once it has started, and again once its processes are
	// no longer the context's to end. It must not call the Tracker.
	Observe func(command Handle, running bool)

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

// KillRunning kills the commands that are running now. It is for a process that must exit before they have returned.
func (t *Tracker) KillRunning() {
	t.mu.Lock()
	defer t.mu.Unlock()
	for tree := range t.trees {
		tree.kill()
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
	t.trees[tree] = false
	t.mu.Unlock()
	t.announce(tree, true)

	return func() {
		t.mu.Lock()
		doomed := t.trees[tree]
		delete(t.trees, tree)
		if doomed {
			t.doomed = append(t.doomed, tree)
		}
		t.mu.Unlock()

		if !doomed {
			t.announce(tree, false)
			release()
			return
		}
		context.AfterFunc(ctx, func() {
			tree.kill()
			t.announce(tree, false)
			release()
		})
	}
}

func (t *Tracker) announce(tree *tree, running bool) {
	if t.Observe != nil {
		t.Observe(tree.watch(running), running)
	}
}
