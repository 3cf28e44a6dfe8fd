// Package beside keeps a daemon from starting work by itself while Salt's daemon runs
// from the same settings, since each schedule and reaction would then run twice.
//
// A Hold begins within scanInterval of Salt's start, and before Watch returns if Salt runs
// already. It ends once Salt has been gone for a while, so that Salt's restart frees nothing.
// Jobs that someone asks for are never held.
package beside

import (
	"context"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"
	"github.com/shirou/gopsutil/v4/host"

	"github.com/brinemesh/brine/internal/daemon/config"
	"github.com/brinemesh/brine/internal/host/retry"
)

const (
	scanInterval = 2 * time.Second
	// restartGrace is how long Salt must be gone.
	restartGrace = 5 * time.Second
	// bootGrace is how long after a boot Salt is still expected, if it ran when brine last looked.
	bootGrace = 2 * time.Minute
	// pollInterval is how soon WhileFree and Await see a change.
	pollInterval = time.Second
)

// A Hold is safe for concurrent use.
type Hold struct {
	// Changed, if it is set before Run, is called when the hold begins or ends.
	Changed func()

	find    func() (pid int32, found bool)
	program string
	// markFile exists while the hold lasts, and so outlasts a reboot.
	markFile string
	log      zerolog.Logger

	active atomic.Bool
	// until is when the hold ends, unless Salt is seen again.
	until time.Time
}

// Watch looks for Salt once. The data folder must exist. proxyID is set only for a proxy agent.
func Watch(settings *config.Common, proxyID string, log zerolog.Logger) *Hold {
	h := &Hold{
		find:    func() (int32, bool) { return findSalt(settings, proxyID) },
		program: settings.Salt.Program, markFile: filepath.Join(settings.DataDir, "beside-salt"), log: log,
	}
	h.begin(host.Uptime)
	return h
}

// begin takes the first look. Soon after a boot it also holds for a Salt that ran before, and may yet start.
func (h *Hold) begin(uptime func() (seconds uint64, err error)) {
	if _, err := os.Stat(h.markFile); err == nil {
		if seconds, err := uptime(); err == nil {
			h.until = time.Now().Add(bootGrace - time.Duration(seconds)*time.Second)
		}
	}

	h.look()
	if !h.Active() {
		_ = os.Remove(h.markFile) // there is seldom one
	}
}

// Active reports whether the daemon must start nothing by itself now.
func (h *Hold) Active() bool { return h.active.Load() }

// Run keeps looking for Salt until ctx ends.
func (h *Hold) Run(ctx context.Context) {
	for retry.Pause(ctx, scanInterval) {
		if h.look() && h.Changed != nil {
			h.Changed()
		}
	}
}

func (h *Hold) look() (changed bool) {
	pid, found := h.find()
	if found {
		h.until = time.Now().Add(restartGrace)
	}
	active := time.Now().Before(h.until)
	if h.active.Swap(active) == active {
		return false
	}

	var err error
	switch {
	case found:
		h.log.Warn().Int32("pid", pid).Msg(h.program + " runs from the same settings: " + Consequence)
		err = os.WriteFile(h.markFile, nil, 0o600)
	case active:
		h.log.Warn().Msg(h.program + " ran before the machine started, and may start again: " + Consequence)
	default:
		h.log.Warn().Msg(h.program + " has stopped: brine now runs what it has held")
		err = os.Remove(h.markFile)
	}
	if err != nil {
		h.log.Warn().Err(err).Msg("the next start cannot be told whether Salt was running")
	}
	return true
}

// Consequence says what a hold means, for the log and for `brine status`.
const Consequence = "schedules, reactor, engines and startup_states are held until Salt stops"

// Await returns true once held is false, and false if ctx ends first.
func Await(ctx context.Context, held func() bool) bool {
	for held() && retry.Pause(ctx, pollInterval) {
	}
	return ctx.Err() == nil
}

// WhileFree runs work for each span in which held is false, until ctx ends or work returns by itself.
func WhileFree(ctx context.Context, held func() bool, work func(context.Context)) {
	for Await(ctx, held) {
		span, end := context.WithCancel(ctx)
		var watching sync.WaitGroup
		watching.Go(func() {
			defer end()
			Await(span, func() bool { return !held() })
		})

		work(span)
		finished := span.Err() == nil
		end()
		watching.Wait()
		if finished {
			return
		}
	}
}
