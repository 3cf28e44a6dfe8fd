// Package history looks after the ledger: its index, its summaries, its size, and its live copy.
//
// The index and the summaries are derived from the ledger, and can be rebuilt. Trimming and erasing are safe to repeat,
// and to run on several controllers at once. A follower that is behind holds both up, except that one which yields is
// overtaken at the size cap.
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
	// ampleAt is when the disk was last seen with ampleDisk free.
	ampleAt atomic.Pointer[time.Time]
}

// NewDiskQuota returns the quota of a store that may take limit bytes, and whose files are in dir if it is not empty.
func NewDiskQuota(store *bus.Store, limit uint64, dir string, shared bool) *DiskQuota {
	return &DiskQuota{store: store, limit: limit, dir: dir, shared: shared}
}

// measure brings Used up to date, and returns the log's part of it.
func (q *DiskQuota) measure(ctx context.Context) (log jetstream.StreamState, err error) {
	info, err := q.store.Log.Info(ctx)
	if err != nil {
		return log, err
	}

	blobs, err := q.store.Blobs.Size(ctx)
	if err == nil {
		q.used.Store(info.State.Bytes + blobs)
	}
	return info.State, err
}

// Used returns the bytes of history at the last measure, and the cap.
func (q *DiskQuota) Used() (used, limit uint64) { return q.used.Load(), q.limit }

// AtCap reports whether the history is full, and none of it can be trimmed.
func (q *DiskQuota) AtCap() bool { return q.used.Load() >= q.limit && q.stuck.Load() }

// Check says why nothing new can be stored, or returns nil.
func (q *DiskQuota) Check() error {
	if q.AtCap() {
		return bus.Errorf(bus.Refused, "the history is full: unfinished and recent jobs take %d bytes, "+
			"and history_max_bytes is %d. Cancel old jobs, or raise it", q.used.Load(), q.limit)
	}
	return q.CheckDisk()
}

// CheckDisk is Check without the size cap.
func (q *DiskQuota) CheckDisk() error {
	if seen := q.ampleAt.Load(); q.dir == "" || seen != nil && time.Since(*seen) < ampleFor {
		return nil
	}

	usage, err := disk.Usage(q.dir)
	switch {
	case err != nil:
	case usage.Free >= ampleDisk:
		q.ampleAt.Store(new(time.Now()))
	case usage.Free < minFreeDisk:
		code := bus.Refused
		if q.shared {
			code = bus.Unavailable
		}
		return bus.Errorf(code, "the controller's disk is full: %s has under %d MiB free", q.dir, minFreeDisk>>20)
	}
	return nil
}

// Warning says what an operator should know of the room that is left, or returns an empty text.
func (q *DiskQuota) Warning() string {
	if err := q.Check(); err != nil {
		return err.Error()
	}
	if q.used.Load() >= q.limit/100*warnPercent {
		return fmt.Sprintf("the history takes over %d%% of history_max_bytes; "+
			"at the cap, jobs are dropped before keep_jobs_seconds has passed", warnPercent)
	}
	return ""
}
