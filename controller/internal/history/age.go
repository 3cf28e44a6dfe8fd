package history

import (
	"context"
	"slices"
	"time"

	"github.com/brinemesh/brine/controller/internal/clock"
	"github.com/brinemesh/brine/internal/protocol/bus"
)

const (
	// ageSlack lets history be trimmed by age in steps: a twentieth of the time for which it is kept.
	ageSlack = 20
	// longestTick is the most uptime that a controller's end leaves uncounted.
	longestTick = 10 * time.Second
	// The steady time catches up with the clocks by one part in steadyGain.
	steadyGain = 10
)

// retentionRecord is the record under bus.RetentionKey.
//
// History ages by the controllers' monotonic clocks, which nobody can set. Neither a wall clock nor
// a message's stamp has a say, so the time in which no controller serves does not count.
type retentionRecord struct {
	bus.Retention
	// Checkpoints are in order.
	Checkpoints []checkpoint `json:"marks,omitempty"`
	Orphans     orphanSweep  `json:"orphans,omitzero"`
	// Cleared is the position up to which no return waits to be erased.
	Cleared uint64 `json:"cleared,omitempty"`
}

// checkpoint says that the log had reached a position at an Uptime.
type checkpoint struct {
	At       time.Duration `json:"at"`
	Position uint64        `json:"position"`
}

// olderThan returns the position up to which the log is known to have an age.
func (a *retentionRecord) olderThan(age time.Duration) (position uint64) {
	for _, m := range a.Checkpoints {
		if a.Uptime-m.At >= age {
			position = m.Position
		}
	}
	return position
}

// advance counts time that has passed, by the end of which the log had reached a position.
func (a *retentionRecord) advance(passed time.Duration, position uint64, keep time.Duration) {
	a.Uptime += passed
	if now := clock.Now().UTC(); a.Steady.IsZero() {
		a.Steady = now
	} else {
		a.Steady = a.Steady.Add(min(max(now.Sub(a.Steady), 0), passed+passed/steadyGain))
	}

	// Of the marks that are due, only the last is of use.
	due := a.olderThan(keep)
	a.Checkpoints = slices.DeleteFunc(a.Checkpoints, func(m checkpoint) bool {
		return m.Position < due || m.Position > position
	})
	if keep == 0 {
		return
	}
	if n := len(a.Checkpoints); n > 0 &&
		(a.Checkpoints[n-1].Position == position || a.Uptime-a.Checkpoints[n-1].At < keep/ageSlack) {
		return
	}
	a.Checkpoints = append(a.Checkpoints, checkpoint{At: a.Uptime, Position: position})
}

// uptimeCounter moves the record's Uptime on. Any number of controllers may, since each
// adds only the time for which it has itself seen the figure stand still.
type uptimeCounter struct {
	uptime time.Duration
	since  time.Time
}

func retentionBucket(store *bus.Store) *bus.Bucket[retentionRecord] {
	return bus.OpenBucket[retentionRecord](store, bus.Cursors)
}

// tick returns the record, brought up to date. The log has reached position.
func (g *uptimeCounter) tick(
	ctx context.Context, store *bus.Store, position uint64, keep time.Duration,
) (retentionRecord, error) {
	every := longestTick
	if keep > 0 {
		every = min(every, keep/ageSlack)
	}

	stored, err := retentionBucket(store).Change(ctx, bus.RetentionKey, func(a *retentionRecord) bool {
		if g.since.IsZero() || a.Uptime != g.uptime {
			g.uptime, g.since = a.Uptime, time.Now()
		}

		passed := time.Since(g.since)
		if passed < every && !a.Steady.IsZero() {
			return false
		}

		a.advance(passed, position, keep)
		return true
	})
	if err == nil && stored.Value.Uptime != g.uptime {
		g.uptime, g.since = stored.Value.Uptime, time.Now()
	}
	return stored.Value, err
}

// recent knows how far the log went a moment ago, which takes finer steps than the record has.
type recent struct{ seen []observation }

type observation struct {
	at       time.Time
	position uint64
}

// note takes the log's last position, and returns the last one that is older than minAge.
func (r *recent) note(position uint64) uint64 {
	r.seen = append(r.seen, observation{time.Now(), position})
	for len(r.seen) > 1 && time.Since(r.seen[1].at) >= minAge {
		r.seen = r.seen[1:]
	}
	if time.Since(r.seen[0].at) < minAge {
		return 0
	}
	return min(r.seen[0].position, position)
}
