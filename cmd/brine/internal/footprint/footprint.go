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
	startUp   = 3 * time.Second
	lookEvery = 2 * time.Second

	// The heap may grow by this much between collections, within these percentages of what is live.
	headroom                 = 96 << 20
	leastGrowth, usualGrowth = 25, 100
)

// SpareTheStart puts off the first collection until the heap has 32 MiB. Most commands end before that.
func SpareTheStart() {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(8 * usualGrowth)
		runtime.AddCleanup(new(*byte), func(percent int) { debug.SetGCPercent(percent) }, usualGrowth)
	}
}

// Keep gives back what only the start needed, and then paces the collector until ctx ends. GOGC overrides that.
func Keep(ctx context.Context) {
	if !retry.Pause(ctx, startUp) {
		return
	}
	debug.FreeOSMemory()
	unmapProgram()
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	for current := usualGrowth; os.Getenv("GOGC") == "" && retry.Pause(ctx, lookEvery); {
		metrics.Read(live)
		if next := growth(live[0].Value.Uint64()); next != current {
			current = next
			debug.SetGCPercent(next)
		}
	}
}

// growth is below Go's own for a large heap. That is mostly connections, which last, so doubling it buys little.
func growth(live uint64) int {
	return int(max(leastGrowth, usualGrowth*headroom/max(live, headroom)))
}
