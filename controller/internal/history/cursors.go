package history

import (
	"context"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/brinemesh/brine/bus"
)

// absentFollower is how long a controller that is down still counts as following the ledger.
const absentFollower = 24 * time.Hour

// Cursor is the part of a record in brine_cursors that trimming reads.
//
// A follower of the ledger, such as the reactor, keeps its records under its
// name, or under its name, a dot and more. They last for as long as the lease of
// some controller has that name in Follows. No backup has them, as positions
// mean nothing in another stream.
type Cursor struct {
	// Keep is the first position that must stay in the history. Zero keeps nothing.
	Keep uint64 `json:"keep,omitempty"`
}

// Cursors are the places up to which the ledger's followers have read.
type Cursors struct {
	Store  *bus.Store
	Leases *bus.Leases
}

// Floor returns the last position that may be trimmed. It drops the records of
// followers that no controller has any more, so such a one starts afresh if it comes back.
func (c Cursors) Floor(ctx context.Context) (uint64, error) {
	bucket := bus.OpenBucket[Cursor](c.Store, bus.Cursors)
	records, unreadable, err := bucket.List(ctx)
	if err != nil || len(unreadable) > 0 {
		return 0, err // a newer controller's cursor may be anywhere
	}
	floor := uint64(math.MaxUint64)
	if len(records) == 0 {
		return floor, nil
	}
	// A lease is written before its controller's first record, so it is read after.
	leases, err := c.Leases.Stored(ctx)
	if err != nil {
		return 0, err
	}
	for key, record := range records {
		name, _, _ := strings.Cut(key, ".")
		followed := slices.ContainsFunc(leases, func(lease bus.Lease) bool {
			return slices.Contains(lease.Follows, name) && time.Since(lease.Renewed) < absentFollower
		})
		if !followed {
			if err := bucket.Remove(ctx, record); err != nil {
				return 0, err
			}
		} else if record.Value.Keep > 0 {
			floor = min(floor, record.Value.Keep-1)
		}
	}
	return floor, nil
}
