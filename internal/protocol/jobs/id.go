package jobs

import (
	"fmt"
	"sync/atomic"
	"time"
)

// ID is a job id: the 20 digits of a time in UTC, to the microsecond. Those
// that controllers issue are even, and those of runs that agents start are odd.
type ID string

const idLayout = "20060102150405.000000"

var lastMicrosecond atomic.Int64

// maxClockLead is how far ids may run ahead of a clock that was set back. Past that, they follow the clock.
const maxClockLead = time.Minute

func nextID(now time.Time, parity int64) ID {
	for {
		last := lastMicrosecond.Load()
		next := now.UnixMicro()
		if last >= next && last-next < maxClockLead.Microseconds() {
			next = last + 1
		}
		if next%2 != parity {
			next++
		}

		if lastMicrosecond.CompareAndSwap(last, next) {
			text := time.UnixMicro(next).UTC().Format(idLayout)
			return ID(text[:14] + text[15:])
		}
	}
}

// NewID returns an id for a controller's job, later than all before it in this process.
func NewID() ID { return NewIDAt(time.Now()) }

// NewIDAt is NewID by another clock than this machine's.
func NewIDAt(now time.Time) ID { return nextID(now, 0) }

// NewRunID returns an id for a run that an agent starts itself.
func NewRunID() ID { return nextID(time.Now(), 1) }

// Check says why id is no job id, or returns nil.
func (id ID) Check() error {
	if id.Time().IsZero() {
		return fmt.Errorf("%.40q is not a job id, which has 20 digits such as 20260102150405123456", string(id))
	}
	return nil
}

// Time returns when the id was made, or the zero time if it is no job id.
func (id ID) Time() time.Time {
	if len(id) != 20 {
		return time.Time{}
	}

	for _, digit := range id {
		if digit < '0' || digit > '9' {
			return time.Time{}
		}
	}

	t, _ := time.Parse(idLayout, string(id[:14]+"."+id[14:]))
	return t
}

// IsRun reports whether an agent made the id.
func (id ID) IsRun() bool { return len(id) == 20 && id[19]%2 == 1 }
