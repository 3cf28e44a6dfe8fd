package jinja

import (
	"runtime/metrics"
	"sync"
	"time"

	"github.com/brinemesh/brine/internal/lang/jinja/py"
)

const (
	// maxHeld bounds what a render keeps in all, which the limits on single values do not.
	maxHeld = 512 << 20
	// leastGrowth keeps a render that is just under maxHeld from being measured without end.
	leastGrowth = maxHeld / 8
	// sampleEvery is longer than most renders last, so they never pay for a look at the heap.
	sampleEvery = 20 * time.Millisecond
)

// checkMemory stops the render if it holds too much. Measuring takes time, so it is done only once the heap has grown
// by enough to make that possible. The growth alone proves nothing, since other renders and jobs share the heap.
func (r *renderer) checkMemory() {
	held := r.heldBytes(maxHeld)
	if held > maxHeld {
		py.Raise("%w: a render may not hold more than %d MiB", ErrLimit, maxHeld>>20)
	}
	r.heap.await(max(maxHeld-held, leastGrowth))
}

// heapWatch tells when the process's live heap has grown by an amount. It is safe for concurrent use.
type heapWatch struct {
	grown func()

	mu    sync.Mutex
	timer *time.Timer
	// growth is counted from least, the smallest heap seen since it was set.
	growth, least int
	sampled       bool
	stopped       bool
}

// watchHeap calls grown once, and once more after each await.
func watchHeap(growth int, grown func()) *heapWatch {
	w := &heapWatch{grown: grown, growth: growth}

	// The lock keeps the first sample from running before w.timer is set.
	w.mu.Lock()
	defer w.mu.Unlock()
	w.timer = time.AfterFunc(sampleEvery, w.sample)
	return w
}

// sample runs on the timer's goroutine. Once it has reported growth, it does not run again until await.
func (w *heapWatch) sample() {
	sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(sample)
	live := int(sample[0].Value.Uint64())

	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.sampled || live < w.least {
		w.least, w.sampled = live, true
	}

	switch {
	case w.stopped:
	case live-w.least > w.growth:
		w.least = live
		w.grown()
	default:
		w.timer.Reset(sampleEvery)
	}
}

// await watches for further growth.
func (w *heapWatch) await(growth int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.growth = growth
	w.timer.Reset(sampleEvery)
}

func (w *heapWatch) stop() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.stopped = true
	w.timer.Stop()
}
