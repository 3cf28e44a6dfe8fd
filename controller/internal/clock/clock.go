// Package clock gives a controller the time on which most of the mesh's servers agree.
//
// A time that one controller stores and another reads, such as a job's deadline, must not depend
// on which of them has a wrong clock. The agreed time is the process's, as the wall clock is.
// A lone controller has nobody to ask, and goes by its own.
package clock

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/brinemesh/brine/internal/protocol/bus"
	"github.com/brinemesh/brine/internal/protocol/jobs"
)

const (
	// Tolerance is how far two clocks may differ and still agree.
	Tolerance = 5 * time.Second
	// CompareEvery is how often Watch.Compare should run.
	CompareEvery = 5 * time.Second
)

// agreement is the agreed wall time at a moment of the monotonic clock.
type agreement struct{ wall, at time.Time }

var agreed atomic.Pointer[agreement]

// Now returns this machine's wall time, or the majority's where that differs. It has no monotonic reading.
func Now() time.Time {
	own := time.Now().Round(0)
	last := agreed.Load()
	if last == nil {
		return own
	}

	theirs := last.wall.Add(time.Since(last.at))
	if own.Sub(theirs).Abs() > Tolerance {
		return theirs
	}
	return own
}

// NewID returns an id for a job, by the agreed time.
func NewID() jobs.ID { return jobs.NewIDAt(Now()) }

// Local turns a stored time into a monotonic one for time.Until and the like, which no later change of a clock moves.
func Local(stored time.Time) time.Time { return time.Now().Add(stored.Sub(Now())) }

// Watch compares this controller's clock with the servers'. It is safe for concurrent use.
type Watch struct {
	System bus.System
	// Servers is how many the mesh has. External says that this controller is none of them.
	Servers  int
	External bool

	mu sync.Mutex
	// ahead holds how far each server's clock was ahead of this machine's.
	ahead map[string]time.Duration
}

// Compare asks the servers for the time, and lets Now follow the majority.
func (w *Watch) Compare(ctx context.Context) error {
	if w.Servers == 1 && !w.External {
		return nil
	}

	now := time.Now()
	ahead, err := w.System.Clocks(ctx, now, w.Servers)
	if err != nil {
		return err
	}

	w.mu.Lock()
	defer w.mu.Unlock()
	w.ahead = ahead
	if offset, found := w.majorityLocked(); found {
		agreed.Store(&agreement{wall: now.Round(0).Add(offset), at: now})
	}
	return nil
}

// majorityLocked returns how far ahead of this machine's clock more than half of all clocks are.
func (w *Watch) majorityLocked() (offset time.Duration, found bool) {
	offsets, clocks := slices.Collect(maps.Values(w.ahead)), w.Servers
	if w.External {
		offsets, clocks = append(offsets, 0), clocks+1
	}
	slices.Sort(offsets)

	// Any majority that agrees is a run of neighbours in the sorted offsets. Its median counts.
	needed := clocks/2 + 1
	for first := 0; first+needed <= len(offsets); first++ {
		if group := offsets[first : first+needed]; group[needed-1]-group[0] <= Tolerance {
			return group[needed/2], true
		}
	}
	return 0, false
}

// Skew returns the largest difference between this machine's clock and a server's.
func (w *Watch) Skew() (largest time.Duration) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, offset := range w.ahead {
		largest = max(largest, offset.Abs())
	}
	return largest
}

// Problems names the clocks that are wrong, for `brine status`.
func (w *Watch) Problems() (problems []string) {
	w.mu.Lock()
	defer w.mu.Unlock()

	offset, found := w.majorityLocked()
	switch {
	case found && offset.Abs() > Tolerance:
		return []string{fmt.Sprintf("its clock is %s those of most servers; set it right", Describe(-offset))}
	case found && !w.External:
		return nil // a server that disagrees is a controller, which says so itself
	}

	for _, name := range slices.Sorted(maps.Keys(w.ahead)) {
		if w.ahead[name].Abs() > Tolerance {
			problems = append(problems, fmt.Sprintf("the clock of server %s is %s this controller's; "+
				"set right the one that is wrong", name, Describe(w.ahead[name])))
		}
	}
	return problems
}

// Describe puts the offset of a clock into words, such as "48h0m0s ahead of".
func Describe(offset time.Duration) string {
	if offset < 0 {
		return offset.Abs().Round(time.Second).String() + " behind"
	}
	return offset.Round(time.Second).String() + " ahead of"
}
