//go:build unix

package httpapi

import (
	"fmt"
	"testing"

	"github.com/brinemesh/brine/e2e/internal/mesh"
)

func TestABatchStopsAsOnTheCommandLine(t *testing.T) {
	t.Parallel()
	m := mesh.New(t, logins)
	web1 := m.Agent("web1")
	m.Agent("web2")
	a := startAPI(t, m.Node, "disable_ssl: true")
	ann := a.login(t, "ann")

	const failing = "tgt: '*', fun: cmd.run, arg: echo failed; false, batch: 1"
	const stopped = `[{"web1": "failed"}, {"web2": false}]`
	a.expect(t, 200, stopped, ann, "/", "{client: local_batch, canary: 1, "+failing+"}")
	a.expect(t, 200, stopped, ann, "/", "{client: local_batch, max_failures: 0, "+failing+"}")
	a.expect(t, 400, "need the client local_batch", ann, "/", "{client: local, canary: 1, "+failing+"}")

	stopping := fmt.Sprintf("tgt: '*', fun: cmd.run, arg: ': reboot; kill %d', batch: 1", web1.Daemon.PID())
	a.expect(t, 504, "web1 did not ", ann, "/", "{client: local_batch, restart_timeout: 1, "+stopping+"}")
}
