// Package footprint tunes the process's use of memory. That is the command's
// to do, and not that of a package which other programs import.
package footprint

import (
	"context"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"github.com/brinemesh/brine/internal/host/retry"
)

const (
	// startUp is how long a daemon takes to load, connect and fetch its pillar.
	startUp       = 3 * time.Second
	checkInterval = 2 * time.Second

	// The heap may grow by this much between collections, within these percentages of what is live.
	headroom                 = 96 << 20
	leastGrowth, usualGrowth = 25, 100
)

// DelayFirstCollection puts off the first collection until the heap has 32 MiB. Most commands end before that.
func DelayFirstCollection() {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(8 * usualGrowth)
		runtime.AddCleanup(new(*byte), func(percent int) { debug.SetGCPercent(percent) }, usualGrowth)
	}
}

// KeepSmall gives back what only the start needed, and then paces the collector until ctx ends. GOGC overrides that.
func KeepSmall(ctx context.Context) {
	if !retry.Pause(ctx, startUp) {
		return
	}

	debug.FreeOSMemory()
	unmapProgram()
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	for current := usualGrowth; os.Getenv("GOGC") == "" && retry.Pause(ctx, checkInterval); {
		metrics.Read(live)
		if next := growth(live[0].Value.Uint64()); next != current {
			current = next
			debug.SetGCPercent(next)
		}
	}
}

// growth returns the GC percentage for a live heap. It is below Go's default for a large heap,
// which is mostly connections: those last, so letting the heap double buys little.
func growth(live uint64) int {
	return int(max(leastGrowth, usualGrowth*headroom/max(live, headroom)))
}
