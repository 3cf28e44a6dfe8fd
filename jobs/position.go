package jobs

import (
	"context"
	"fmt"
	"time"

	"github.com/brinemesh/brine/bus"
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
	if _, err = fmt.Sscanf(text, "%d.%d", &p.Message, &p.Passed); err != nil || p.String() != text || p.Message == 0 || p.Passed < 0 {
		return Position{}, fmt.Errorf("%.40q is not the position of an event", text)
	}
	return p, nil
}

func (p Position) isPast(e *Entry) bool {
	return e.Position < p.Message || e.Position == p.Message && e.index < p.Passed
}

// startOfEvents returns where the events that the options ask for begin, and the message after which to read.
func (c *Client) startOfEvents(ctx context.Context, options EventOptions) (start Position, after uint64, err error) {
	origin, start := c.ledger.origin, options.After
	from := options.Since
	if from.IsZero() || start != (Position{}) {
		from = time.Now().AddDate(1, 0, 0) // past the last message, whatever the clocks say
	}
	last, err := origin.before(ctx, from)
	if err != nil || start == (Position{}) {
		return Position{Message: last + 1}, last, err
	}
	trimmed, err := origin.before(ctx, time.Unix(1, 0))
	if err != nil {
		return start, 0, err
	}
	if start.Message <= trimmed || start.Message > last+1 {
		return start, 0, bus.Errorf(bus.NotFound, "the history does not hold the events after %s", start)
	}
	next, err := origin.next(ctx, "", start.Message)
	if err != nil {
		return start, 0, err
	}
	if from = next.Time; next.Seq == 0 {
		from = time.Now()
	}
	after, err = origin.before(ctx, from.Add(-repeatWindow))
	return start, min(after, start.Message-1), err
}
