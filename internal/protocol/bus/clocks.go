package bus

import (
	"context"
	"errors"
	"time"
)

var errAllAnswered = errors.New("every server has answered")

// Clocks returns, by server name, how far at least each server's clock is ahead of this machine's.
// A slow answer hides a difference, and never makes one up. It waits for no more than want servers.
func (s System) Clocks(ctx context.Context, want int) (map[string]time.Duration, error) {
	type reading struct {
		Now time.Time `json:"now"`
	}

	ahead := map[string]time.Duration{}
	asked := time.Now()
	err := gather(ctx, s, "VARZ", nil, func(server serverInfo, clock reading) error {
		if !clock.Now.IsZero() {
			// The server read its clock between asked and now, so only a reading outside that span is a difference.
			ahead[server.Name] = max(time.Until(clock.Now), 0) + min(clock.Now.Sub(asked), 0)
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
