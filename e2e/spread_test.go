package e2e

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/brinemesh/brine/e2e/internal/mesh"
	"github.com/brinemesh/brine/internal/protocol/bus"
)

// spread beats until the controller gives a spread that is over least.
func (h *handmade) spread(least time.Duration) time.Duration {
	h.t.Helper()
	ctx, cancel := context.WithTimeout(h.t.Context(), mesh.WaitLimit)
	defer cancel()

	var pulse bus.HeartbeatReply
	mesh.Eventually(h.t, fmt.Sprint("a spread over ", least), func() bool {
		var err error
		pulse, err = bus.OpHeartbeat.Call(ctx, h.link, bus.Heartbeat{Instance: handmadeInstance})
		return err == nil && pulse.Spread > least
	})
	return pulse.Spread
}

func TestALargerFleetIsToldToSpreadItsReconnectsFurther(t *testing.T) {
	t.Parallel()
	m := mesh.New(t)
	alone := enrolHandmade(t, m, "a").spread(0)
	if pair := enrolHandmade(t, m, "b").spread(alone); pair > time.Second {
		t.Errorf("two agents are to spread over %v", pair)
	}
	if bounded := enrolHandmade(t, mesh.New(t, "lost_after: 0.001"), "a").spread(0); bounded > time.Millisecond/2 {
		t.Errorf("a spread of %v is over half of lost_after", bounded)
	}
}
