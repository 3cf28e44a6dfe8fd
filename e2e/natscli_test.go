package e2e

import (
	"strings"
	"testing"

	"github.com/brinemesh/brine/e2e/internal/mesh"
	"github.com/brinemesh/brine/internal/protocol/jobs"
)

func TestTheStockNATSCommandReadsTheMesh(t *testing.T) {
	t.Parallel()
	tool := requireTool(t, "nats")
	m := mesh.New(t)
	m.Agent("web1")
	m.Must("user", "context")
	nats := func(args ...string) mesh.Result {
		return m.Spawn(tool, append([]string{"--context=brine"}, args...)...).Wait()
	}
	jid := jidIn(t, m.Must("exec", "--show-jid", "web1", "cmd.run", "echo hello"))

	found := fromJSON[jobs.Summary](t, nats("req", "--raw", "brine.api.jobs.find", jid).Stdout)
	if found.Function != "cmd.run" || found.Counts.Returned != 1 {
		t.Errorf("jobs.find: %+v", found)
	}
	nats("req", "brine.api.jobs.returns", jid).Expect(t, 0, `"return": "hello"`)
	nats("req", "brine.api.jobs.list", "cmd.*").Expect(t, 0, jid)
	nats("req", "brine.api.agents.list", "").Expect(t, 0, `"id": "web1"`, `"up": true`)
	nats("req", "brine.api.status", "").Expect(t, 0, `"agents_up": 1`)
	nats("req", "brine.api.jobs.find", "yesterday").Expect(t, 0, "is not a job id")
	nats("req", "brine.api.jobs.list", `{"fnction": "x"}`).Expect(t, 0, "unknown field")
	mesh.Eventually(t, "micro ls to list brine", func() bool {
		return strings.Contains(nats("micro", "ls").Stdout, "Jobs, agents and health")
	})
	mesh.Eventually(t, "the summary to be final", func() bool { return strings.Contains(nats("kv", "get", "brine_jobs", jid).Stdout, "finished") })
	if stored := fromJSON[jobs.Summary](t, nats("kv", "get", "--raw", "brine_jobs", jid).Stdout); stored.Counts != found.Counts {
		t.Errorf("brine_jobs: %+v", stored)
	}

	sub, g := m.Spawn(tool, "--context=brine", "sub", "brine.events.>"), newGate(t)
	sub.Await("Subscribing on")
	slow := startJob(t, m, "web1", "cmd.run", g.wait()+"echo slow")
	mesh.Eventually(t, "brine_running to name the job", func() bool { return strings.Contains(nats("kv", "get", "brine_running", "web1").Stdout, slow) })
	g.open()
	sub.Await("brine.events.salt.job." + slow + ".ret.web1")
	sub.Await(`"return":"slow"`)
}
