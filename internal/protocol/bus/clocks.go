package bus

import (
	"context"
	"errors"
	"time"
)

var errAllAnswered = errors.New("every server has answered")

// Clocks returns, by server name, how far at least each server's clock is ahead of this machine's, as that
// read at asked, which is now. A slow answer hides a difference, and never makes one up. It waits for no more than
// want servers.
func (s System) Clocks(ctx context.Context, asked time.Time, want int) (map[string]time.Duration, error) {
	type reading struct {
		Now time.Time `json:"now"`
	}

	ahead := map[string]time.Duration{}
	err := gather(ctx, s, "VARZ", nil, func(server serverInfo, clock reading) error {
		if !clock.Now.IsZero() {
			// The server read its clock between asked and now, so only a reading outside that span is a difference.
			// The span is taken from the monotonic clock, since the wall clock may be set meanwhile.
			later := clock.Now.Sub(asked)
			ahead[server.Name] = max(later-time.Since(asked), 0) + min(later, 0)
		}
		if len(ahead) >= want {
			return errAllAnswered
		}
		return nil
	})
	if errors.Is(err, errAllAnswered) {
		err = nil
	}
	return ahead, err
}
