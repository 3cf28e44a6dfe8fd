package agent

import (
	"runtime/debug"
	"runtime/metrics"
	"sync"
	"time"
)

const (
	// quietPeriod is how long after the last job the memory is given back. By then its return has been sent.
	quietPeriod = 2 * time.Second
	// worthReleasing is the least that must have been allocated since the last time.
	worthReleasing = 8 << 20
)

// heapReleaser gives the system back the memory that large files and returns took on their way through the agent.
// Left alone, Go does that minutes later, since an idle agent causes no collection.
type heapReleaser struct {
	mu    sync.Mutex
	timer *time.Timer
	// allocated is the process's total at the last release.
	allocated uint64
}

// heap serves all the agents of a process.
var heap heapReleaser

func (h *heapReleaser) jobEnded() {
	h.mu.Lock()
	defer h.mu.Unlock()

	if h.timer == nil {
		h.timer = time.AfterFunc(quietPeriod, h.release)
	} else {
		h.timer.Reset(quietPeriod)
	}
}

func (h *heapReleaser) release() {
	sample := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	metrics.Read(sample)
	total := sample[0].Value.Uint64()

	h.mu.Lock()
	due := total >= h.allocated+worthReleasing
	if due {
		h.allocated = total
	}
	h.mu.Unlock()

	// What a sync.Pool holds outlasts one collection.
	if due {
		debug.FreeOSMemory()
		debug.FreeOSMemory()
	}
}
