package jobs

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/brinemesh/brine/internal/protocol/bus"
)

// repeatWindow is how far before a position a reader starts, so that it knows a resent entry for a repeat.
const repeatWindow = 5 * time.Minute

// Position is a place between two events. It holds on every controller, for the same reader.
type Position struct {
	// Message is a sequence of the stream, and Passed how many of its entries come before the place.
	Message uint64
	Passed  int
}

// String returns the text that ParsePosition reads.
func (p Position) String() string { return fmt.Sprintf("%d.%d", p.Message, p.Passed) }

// ParsePosition reverses Position.String.
func ParsePosition(text string) (p Position, err error) {
	_, err = fmt.Sscanf(text, "%d.%d", &p.Message, &p.Passed)
	if err != nil || p.String() != text || p.Message == 0 || p.Passed < 0 {
		return Position{}, fmt.Errorf("%.40q is not the position of an event", text)
	}
	return p, nil
}

func (p Position) isPast(e *Entry) bool {
	return e.Position < p.Message || e.Position == p.Message && e.index < p.Passed
}

// OpExtent is how a user learns the ledger's Extent.
const OpExtent bus.ControlOp[struct{}, Extent] = "ledger.extent"

// Extent is the part of the ledger that is whole: the positions after Trimmed, up to Last.
type Extent struct {
	Trimmed uint64 `json:"trimmed"`
	Last    uint64 `json:"last"`
}

// Extent answers OpExtent.
func (l *Ledger) Extent(ctx context.Context, _ struct{}) (Extent, error) { return l.origin.extent(ctx) }

func (r relayOrigin) extent(ctx context.Context) (Extent, error) {
	return OpExtent.Call(ctx, r.control, struct{}{})
}

// eventsStart is where a sequence of events begins.
type eventsStart struct {
	Position
	// after is the message after which to read, and stored the last one that there was by then.
	after, stored uint64
}

// admits reports whether an entry belongs to the sequence. It drops the data of a return that may not be replayed.
func (s eventsStart) admits(e *Entry) bool {
	if e.Transient && e.Position <= s.stored {
		e.dropData()
	}
	return !s.isPast(e)
}

// startOfEvents returns where the events that the options ask for begin.
func (c *Client) startOfEvents(ctx context.Context, options EventOptions) (eventsStart, error) {
	origin := c.ledger.origin
	extent, err := origin.extent(ctx)
	if err != nil {
		return eventsStart{}, err
	}

	start := eventsStart{Position: options.After, after: extent.Last, stored: extent.Last}
	if options.After == (Position{}) {
		if !options.Since.IsZero() {
			start.after, err = origin.before(ctx, options.Since)
		}
		start.Message = start.after + 1
		return start, err
	}

	if start.Message <= extent.Trimmed || start.Message > extent.Last+1 {
		return start, bus.Errorf(bus.NotFound, "the history does not hold the events after %s", start.Position)
	}

	// Reading starts a while before the position, so that an entry which is resent after it is known for a repeat.
	next, err := origin.next(ctx, "", start.Message)
	if err != nil {
		return start, err
	}

	date, _ := dateOf(next)
	after, err := origin.before(ctx, cmp.Or(date, time.Now()).Add(-repeatWindow))
	start.after = min(after, start.Message-1)
	return start, err
}
