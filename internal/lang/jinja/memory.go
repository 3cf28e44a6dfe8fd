package jinja

import (
	"runtime/metrics"
	"sync"
	"time"
)

const (
	// maxGrowth bounds what a render keeps in all, which the limits on single values do not.
	maxGrowth = 512 << 20
	// weighEvery is longer than most renders last, so they are never weighed.
	weighEvery = 20 * time.Millisecond
)

// memoryWatch reports a heap that has grown by maxGrowth. Go does not say whose the
// memory is, so it may also stop an innocent render that is slow at that time.
type memoryWatch struct {
	exceeded func()

	mu sync.Mutex
	// timer is nil once the watch has stopped.
	timer *time.Timer
	// least is the smallest heap seen, if any has been.
	least   uint64
	weighed bool
}

func watchMemory(exceeded func()) *memoryWatch {
	w := &memoryWatch{exceeded: exceeded}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.timer = time.AfterFunc(weighEvery, w.weigh)
	return w
}

func (w *memoryWatch) weigh() {
	sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(sample)
	live := sample[0].Value.Uint64()
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.weighed || live < w.least {
		w.least, w.weighed = live, true
	}
	switch {
	case w.timer == nil:
	case live-w.least > maxGrowth:
		w.exceeded()
	default:
		w.timer.Reset(weighEvery)
	}
}

func (w *memoryWatch) stop() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.timer.Stop()
	w.timer = nil
}
