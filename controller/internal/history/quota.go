// Package history looks after the ledger: its index, its summaries, its size, and its live copy.
package history

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/shirou/gopsutil/v4/disk"

	"github.com/brinemesh/brine/internal/protocol/bus"
)

const (
	// minFreeDisk is what a controller leaves free, so that leases, outcomes and trimming can still be written.
	minFreeDisk = 32 << 20
	// warnPercent of the size cap draws a warning.
	warnPercent = 80
	// A disk with ampleDisk free cannot fill within ampleFor, so a flood of returns need not ask for each.
	ampleDisk = 4 << 30
	ampleFor  = 100 * time.Millisecond
)

// DiskQuota knows whether there is room for new jobs and returns. It is safe for concurrent use.
type DiskQuota struct {
	store *bus.Store
	limit uint64
	// dir is the folder of the embedded server's files, or empty.
	dir string
	// shared says that other controllers have their own disks, and may have room.
	shared bool
	used   atomic.Uint64
	// stuck says that the history is at its cap and that nothing more can be trimmed.
	stuck atomic.Bool
	// ample is when the disk was last seen with ampleDisk free.
	ample atomic.Pointer[time.Time]
}

// NewDiskQuota returns the room in a store that may take limit bytes, and whose files are in dir if it is not empty.
func NewDiskQuota(store *bus.Store, limit uint64, dir string, shared bool) *DiskQuota {
	return &DiskQuota{store: store, limit: limit, dir: dir, shared: shared}
}

// measure brings Used up to date, and returns the log's part of it.
func (r *DiskQuota) measure(ctx context.Context) (log jetstream.StreamState, err error) {
	info, err := r.store.Log.Info(ctx)
	if err != nil {
		return log, err
	}
	blobs, err := r.store.Blobs.Size(ctx)
	if err == nil {
		r.used.Store(info.State.Bytes + blobs)
	}
	return info.State, err
}

// Used returns the bytes of history at the last measure, and the cap.
func (r *DiskQuota) Used() (used, limit uint64) { return r.used.Load(), r.limit }

// AtCap reports whether the history is full, and none of it can be trimmed.
func (r *DiskQuota) AtCap() bool { return r.used.Load() >= r.limit && r.stuck.Load() }

// Check says why nothing new can be stored, or returns nil.
func (r *DiskQuota) Check() error {
	if r.AtCap() {
		return bus.Errorf(bus.Refused, "the history is full: unfinished and recent jobs take %d bytes, and history_max_bytes is %d. Cancel old jobs, or raise it", r.used.Load(), r.limit)
	}
	return r.CheckDisk()
}

// CheckDisk is Check without the size cap.
func (r *DiskQuota) CheckDisk() error {
	if seen := r.ample.Load(); r.dir == "" || seen != nil && time.Since(*seen) < ampleFor {
		return nil
	}
	switch usage, err := disk.Usage(r.dir); {
	case err != nil:
	case usage.Free >= ampleDisk:
		r.ample.Store(new(time.Now()))
	case usage.Free < minFreeDisk:
		code := bus.Refused
		if r.shared {
			code = bus.Unavailable
		}
		return bus.Errorf(code, "the controller's disk is full: %s has under %d MiB free", r.dir, minFreeDisk>>20)
	}
	return nil
}

// Warning says what an operator should know of the room that is left, or returns an empty text.
func (r *DiskQuota) Warning() string {
	if err := r.Check(); err != nil {
		return err.Error()
	}
	if r.used.Load() >= r.limit/100*warnPercent {
		return fmt.Sprintf("the history takes over %d%% of history_max_bytes; at the cap, jobs are dropped before keep_jobs_seconds has passed", warnPercent)
	}
	return ""
}
