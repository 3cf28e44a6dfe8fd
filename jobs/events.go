package jobs

import (
	"time"

	wire "github.com/brinemesh/brine/internal/protocol/jobs"
)

// Event is something that happened in the mesh, as Salt's event bus would show it.
type Event struct {
	Tag string `json:"tag"`
	// Data is a map.
	Data Value     `json:"data"`
	Time time.Time `json:"-"`
	// Position is the place just after the event.
	Position Position `json:"-"`
}

// EventOptions say which events [Client.Events] yields. The zero value asks for all from now on.
type EventOptions struct {
	// Since replays the stored events from that time on. The zero time means now.
	Since time.Time
	// After, if not zero, resumes from the Position of an event. The sequence fails with [ErrNotFound] if the history
	// no longer reaches back to it.
	After Position
	// Began, if not nil, is called with where the sequence starts, before the first event.
	Began func(Position)
	// Stored ends the sequence with the last event stored so far.
	Stored bool
	// Match, if not nil, selects events by tag.
	Match func(tag string) bool
}

// Position is a place between two events. It holds on every controller, for the same user. To keep one, store its
// String.
type Position struct{ at wire.Position }

// String returns the text that [ParsePosition] reads.
func (p Position) String() string { return p.at.String() }

// ParsePosition reverses [Position.String].
func ParsePosition(text string) (Position, error) {
	at, err := wire.ParsePosition(text)
	return Position{at}, err
}
