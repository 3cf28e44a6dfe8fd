// Package skew gives a test's processes a wrong wall clock, and leaves the machine's alone.
//
// A process has the Clock if it runs Binary with the Clock's Env. An embedded NATS server stamps
// its messages by it too. The monotonic clock, and the times of files, stay true.
package skew

import (
	"os"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/brinemesh/brine/e2e/internal/binary"
)

// Binary returns the path of a brine that obeys a Clock. Without one, it is like any other.
func Binary(t testing.TB) string {
	t.Helper()
	return binary.Skewed(t)
}

// Clock is a wall clock that can be set while its processes run.
type Clock struct {
	t    testing.TB
	path string
}

// NewClock returns a clock that is right.
func NewClock(t testing.TB) Clock { return Clock{t, filepath.Join(t.TempDir(), "clock")} }

// Env returns the variable, as NAME=value, that gives a process this clock.
func (c Clock) Env() string { return "BRINE_TEST_CLOCK=" + c.path }

// Set puts the clock ahead of the true time, or behind it. A running process follows within a moment.
func (c Clock) Set(ahead time.Duration) {
	c.t.Helper()
	if err := os.WriteFile(c.path, strconv.AppendInt(nil, int64(ahead/time.Second), 10), 0o600); err != nil {
		c.t.Fatal(err)
	}
}
