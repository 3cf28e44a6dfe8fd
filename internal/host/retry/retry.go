// Package retry waits between the attempts at something that may fail.
package retry

import (
	"context"
	"time"

	"github.com/cenkalti/backoff/v5"
)

// Sleep waits, and fails with the context's cause if that ends first.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return context.Cause(ctx)
}

// Pause is Sleep for the condition of a loop: it reports false if the context has ended.
func Pause(ctx context.Context, d time.Duration) bool { return Sleep(ctx, d) == nil }

// Backoff gives waits that double from a first length to a longest one. Each is up to half shorter at random, so that
// many who failed together do not return together. It is not safe for concurrent use.
type Backoff struct{ waits backoff.ExponentialBackOff }

// NewBackoff returns a Backoff whose waits start at about first, and never pass longest.
func NewBackoff(first, longest time.Duration) *Backoff {
	// The library varies a wait both ways, around its interval.
	return &Backoff{backoff.ExponentialBackOff{
		InitialInterval: first * 3 / 4, MaxInterval: longest * 3 / 4, RandomizationFactor: 1.0 / 3, Multiplier: 2,
	}}
}

// Next returns the length of the next wait.
func (b *Backoff) Next() time.Duration { return b.waits.NextBackOff() }

// Wait sleeps for the next wait, as [Sleep] does.
func (b *Backoff) Wait(ctx context.Context) error { return Sleep(ctx, b.Next()) }

// Reset makes the next wait the first again.
func (b *Backoff) Reset() { b.waits.Reset() }
