package chaos

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/brinemesh/brine/internal/protocol/bus"
	"github.com/brinemesh/brine/targeting"
)

// Wherever the controllers are connected at first, one of the rounds cuts that server off.
func TestControllersLeaveAServerThatIsCutOff(t *testing.T) {
	m := startMesh(t, external, 3, "")
	for _, server := range m.servers {
		heal := m.injure(fault{kind: split, victim: server})
		cutAt := time.Now()
		m.await("every controller to renew its lease without "+server.name, func() error {
			// The first client may be on the cut-off server, from which a failed command moves it.
			if _, err := m.clients[0].Resolve(t.Context(), targeting.Target{Expr: "*"}); err != nil {
				return err
			}
			leases, _, err := bus.OpenBucket[bus.Lease](m.controls[0].Store, "brine_leases").List(t.Context())
			if err == nil && slices.ContainsFunc(m.controllers, func(p *process) bool { return !leases[p.name].Value.Renewed.After(cutAt) }) {
				err = fmt.Errorf("the leases are %+v", leases)
			}
			return err
		})

		m.await("a command to reach every agent", func() error {
			_, err := m.command(m.controllers[0], probeCommand...)
			return err
		})

		heal()
		m.awaitHealth()
	}
}
