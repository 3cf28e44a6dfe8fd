package keys

import (
	"context"
	"maps"
	"time"

	"github.com/brinemesh/brine/internal/protocol/server"
)

// sweepFor outlasts an admission that was under way when its key was revoked.
const sweepFor = (server.AuthTimeoutSeconds + 1) * time.Second

// Sweep ends the connections of revoked keys, until ctx ends: NATS itself checks a key only at the handshake.
func (k *Keys) Sweep(ctx context.Context) {
	for {
		k.mu.Lock()
		revoked := maps.Clone(k.revokedAt)
		k.mu.Unlock()

		err := k.System.Kick(ctx, func(agent string, began time.Time) bool {
			if began.Before(revoked[agent]) {
				return true
			}
			// It may have been accepted elsewhere a moment ago.
			return !k.Accepted(agent) && k.Sync(ctx) == nil && !k.Accepted(agent)
		})

		k.mu.Lock()
		maps.DeleteFunc(k.revokedAt, func(_ string, at time.Time) bool { return err == nil && time.Since(at) > sweepFor })
		var again <-chan time.Time
		if err != nil || len(k.revokedAt) > 0 {
			again = time.After(sweepFor / 4)
		}
		k.mu.Unlock()

		select {
		case <-k.revoked:
		case <-again:
		case <-ctx.Done():
			return
		}
	}
}
