package history

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/brinemesh/brine/internal/protocol/bus"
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
	// Yields lets the history go all the same, rather than have the mesh refuse jobs at the size cap.
	Yields bool `json:"yields,omitempty"`
}

// Cursors are the places up to which the ledger's followers have read. It is for one goroutine.
type Cursors struct {
	Store  *bus.Store
	Leases *bus.Leases

	// noticed holds when each renewal of a lease was first seen here. The renewal's own time is another clock's.
	noticed map[int64]time.Time
}

// Floor is the last position that may be deleted.
type Floor struct {
	// Wanted respects every follower, and Needed those that do not yield.
	Wanted, Needed uint64
}

// Floor drops the records of followers that no controller has any more, so such a one starts afresh if it comes back.
func (c *Cursors) Floor(ctx context.Context) (Floor, error) {
	bucket := bus.OpenBucket[Cursor](c.Store, bus.Cursors)
	records, unreadable, err := bucket.List(ctx)
	if err != nil || len(unreadable) > 0 {
		return Floor{}, err // a newer controller's cursor may be anywhere
	}

	delete(records, bus.RetentionKey)
	floor := Floor{Wanted: math.MaxUint64, Needed: math.MaxUint64}
	if len(records) == 0 {
		return floor, nil
	}

	// A lease is written before its controller's first record, so it is read after.
	followers, err := c.followers(ctx)
	if err != nil {
		return Floor{}, err
	}
	for key, record := range records {
		name, _, _ := strings.Cut(key, ".")
		switch cursor := record.Value; {
		case !slices.Contains(followers, name):
			if err := bucket.Remove(ctx, record); err != nil {
				return Floor{}, err
			}
		case cursor.Keep > 0:
			floor.Wanted = min(floor.Wanted, cursor.Keep-1)
			if !cursor.Yields {
				floor.Needed = min(floor.Needed, cursor.Keep-1)
			}
		}
	}
	return floor, nil
}

func (c *Cursors) followers(ctx context.Context) (names []string, err error) {
	leases, err := c.Leases.Stored(ctx)
	if err != nil {
		return nil, err
	}

	noticed := map[int64]time.Time{}
	for _, lease := range leases {
		renewal := lease.Renewed.UnixNano()
		noticed[renewal] = cmp.Or(c.noticed[renewal], time.Now())
		if time.Since(noticed[renewal]) < absentFollower {
			names = append(names, lease.Follows...)
		}
	}
	c.noticed = noticed
	return names, nil
}
