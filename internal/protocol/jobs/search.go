package jobs

import (
	"context"
	"errors"
	"time"

	"github.com/brinemesh/brine/internal/protocol/bus"
)

// maxDateSkew is how far the log's dates may be out of order: the controllers' clocks
// agree to some seconds, and a write may wait for an election.
const maxDateSkew = 30 * time.Second

// dateOf returns when a message was stored, by the controllers' time. The message's
// own stamp is from the clock of whichever server led, and that may be days off.
func dateOf(m bus.Message) (date time.Time, known bool) {
	entries, _ := bus.Decode[[]Entry](m.Data) // every reader skips what it cannot read
	date = m.RestoredAt()
	for _, e := range entries {
		if e.Time.After(date) {
			date = e.Time
		}
	}
	return date, !date.IsZero()
}

var errFound = errors.New("the message is found")

// Before answers OpBefore: it returns the position that precedes all entries from a time on.
func (l *Ledger) Before(ctx context.Context, t time.Time) (uint64, error) {
	return l.origin.before(ctx, t)
}

func (d storeOrigin) before(ctx context.Context, t time.Time) (uint64, error) {
	last, err := d.store.Log.Last(ctx, "")
	if err != nil {
		return 0, err
	}

	// All up to low is well before t. The search ends early, which is safe, at a message that has no date.
	low, high := uint64(0), last.Seq
	for low < high {
		middle := low + (high-low+1)/2
		m, err := d.store.Log.Next(ctx, "", middle)
		if err != nil {
			return 0, err
		}
		if date, known := dateOf(m); known && date.Before(t.Add(-maxDateSkew)) {
			low = m.Seq
		} else {
			high = middle - 1
		}
	}

	// Within the margin, dates may be out of order, so the rest is read one by one.
	err = d.store.Log.Scan(ctx, "", low, func(m bus.Message) error {
		if date, _ := dateOf(m); !date.Before(t) {
			low = m.Seq - 1
			return errFound
		}
		low = m.Seq
		return nil
	})
	if errors.Is(err, errFound) {
		return low, nil
	}
	return low, err
}
