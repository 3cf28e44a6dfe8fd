package trees

import (
	"context"
	"time"

	"github.com/brinemesh/brine/internal/host/retry"
	"github.com/brinemesh/brine/internal/protocol/bus"
)

const (
	// outageTimeout outlasts an election, and the lease of a controller that is cut off: its work then moves on.
	outageTimeout = 15 * time.Second
	outagePause   = 100 * time.Millisecond
)

// ThroughOutage repeats a read while the store is away. It is for a reader such as a
// template, which would take the error for a fault of its files and fail for good.
func ThroughOutage[T any](ctx context.Context, read func() (T, error)) (T, error) {
	for giveUp := time.Now().Add(outageTimeout); ; {
		got, err := read()

		code := bus.CodeOf(err)
		passing := code == bus.Unavailable || code == bus.Unknown || code == bus.NoQuorum
		if !passing || time.Now().After(giveUp) || !retry.Pause(ctx, outagePause) {
			return got, err
		}
	}
}
