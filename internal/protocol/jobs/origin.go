package jobs

import (
	"context"
	"time"

	"github.com/brinemesh/brine/internal/protocol/bus"
)

// origin is where a ledger reads: the store, or for a user a controller that
// passes on what that user may see. An empty id means the whole ledger.
type origin interface {
	follow(id ID, after uint64) (cursor, error)
	// next returns the first message from a position on, or one with Seq 0.
	next(ctx context.Context, id ID, from uint64) (bus.Message, error)
	blob(ctx context.Context, e *Entry) ([]byte, error)
	// before returns the position that precedes all that was stored from a time on.
	before(ctx context.Context, t time.Time) (uint64, error)
	// extent returns the part of the log that has not been trimmed.
	extent(ctx context.Context) (Extent, error)
}

// cursor is a bus.Cursor, or reads as one.
type cursor interface {
	Next(ctx context.Context, wait time.Duration) ([]bus.Message, error)
	CatchUp(ctx context.Context, take func(bus.Message) error) error
	Close()
}

func subjectOf(id ID) string {
	if id == "" {
		return ""
	}
	return bus.JobLogSubject(string(id))
}

type storeOrigin struct{ store *bus.Store }

func (d storeOrigin) follow(id ID, after uint64) (cursor, error) {
	return d.store.Log.Follow(subjectOf(id), after)
}

func (d storeOrigin) next(ctx context.Context, id ID, from uint64) (bus.Message, error) {
	return d.store.Log.Next(ctx, subjectOf(id), from)
}

func (d storeOrigin) blob(ctx context.Context, e *Entry) ([]byte, error) {
	return d.store.Blobs.Get(ctx, e.Blob)
}

func (d storeOrigin) extent(ctx context.Context) (Extent, error) {
	log, err := d.store.Log.Info(ctx)
	if err != nil {
		return Extent{}, err
	}
	retention, err := d.store.Trimmed(ctx)
	return Extent{Trimmed: max(retention.Through, max(log.State.FirstSeq, 1)-1), Last: log.State.LastSeq}, err
}
