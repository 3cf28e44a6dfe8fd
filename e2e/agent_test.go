package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/brinemesh/brine/e2e/internal/mesh"
	"github.com/brinemesh/brine/internal/protocol/jobs"
)

func TestProcessCountMaxQueuesInOrder(t *testing.T) {
	t.Parallel()
	m := mesh.New(t)
	m.Agent("web1", "process_count_max: 1")
	g, order := newGate(t), filepath.Join(mesh.TempDir(t), "order")
	blocker := startJob(t, m, "web1", "cmd.run", g.wait())
	g.awaitArrival()
	var queued []string
	for i := range 6 {
		queued = append(queued, startJob(t, m, "web1", "cmd.run", fmt.Sprintf("printf %d >>%s", i, order)))
	}

	m.Run("exec", "web1", "saltutil.find_job", blocker).Expect(t, 0, "cmd.run", blocker)
	m.Must("jobs", "cancel", queued[2])
	awaitOutcome(t, m, queued[2], "web1", jobs.Cancelled)
	if early := mesh.ReadFile(order); early != "" {
		t.Errorf("jobs %s ran without a slot", early)
	}

	g.open()
	m.Must("jobs", "watch", queued[5])
	if got := mesh.ReadFile(order); got != "01345" {
		t.Errorf("the jobs ran in the order %s", got)
	}
}

func TestAPanicFailsOnlyItsJob(t *testing.T) {
	t.Parallel()
	m := mesh.New(t)
	m.Agent("web1")
	m.Run("exec", "web1", "test.exception", "boom").Expect(t, 1, "boom")
	awaitEvent(t, m, "_salt_error", `"fun": "test.exception"`, `"id": "web1"`)
	m.Must("exec", "web1", "test.ping")
}

func TestSIGTERMDrains(t *testing.T) {
	t.Parallel()
	m := mesh.New(t)
	agent, g := m.Agent("web1", "process_count_max: 1", "drain_timeout: 600"), newGate(t)
	running := startJob(t, m, "web1", "cmd.run", g.wait()+"echo finished")
	g.awaitArrival()
	waiting := startJob(t, m, "web1", "cmd.run", g.wait())
	m.Run("exec", "web1", "saltutil.running").Expect(t, 0, waiting)
	agent.Daemon.Signal(syscall.SIGTERM)
	awaitOutcome(t, m, waiting, "web1", jobs.Undelivered)
	m.Run("exec", "web1", "cmd.run", g.wait()).Expect(t, 1, "Minion did not return")
	g.open()
	agent.Daemon.Wait().Expect(t, 0)
	m.Run("jobs", "watch", running).Expect(t, 0, "finished")
	if g.arrivals() != 1 {
		t.Errorf("%d jobs started", g.arrivals())
	}
}

func TestKillingAJobKillsItsTree(t *testing.T) {
	t.Parallel()
	m := mesh.New(t)
	for id, kill := range map[string]func(agent *mesh.Node, jid string){
		"kill_job":      func(a *mesh.Node, jid string) { m.Must("exec", a.Name, "saltutil.kill_job", jid) },
		"term_job":      func(a *mesh.Node, jid string) { m.Must("exec", a.Name, "saltutil.term_job", jid) },
		"cancel":        func(_ *mesh.Node, jid string) { m.Must("jobs", "cancel", jid) },
		"drain_timeout": func(a *mesh.Node, _ string) { a.Stop() },
	} {
		agent, g := m.Agent(id, "drain_timeout: 0.1"), newGate(t)
		pidFile := filepath.Join(agent.Dir, "grandchild")
		jid := startJob(t, m, id, "cmd.run", fmt.Sprintf(`(sh -c 'trap "" TERM; echo $$ >%s; %s' & wait) & wait`, pidFile, g.wait()))
		g.awaitArrival()
		kill(agent, jid)
		if result := awaitOutcome(t, m, jid, id, jobs.Returned); result.Succeeded() || !strings.Contains(result.Value.String(), "The job was killed") {
			t.Errorf("%s: the job returned %q with retcode %d", id, result.Value.String(), result.Retcode)
		}

		mesh.Eventually(t, id+" to end the grandchild", func() bool {
			stat := mesh.ReadFile("/proc/" + strings.TrimSpace(mesh.ReadFile(pidFile)) + "/stat")
			return stat == "" || strings.Contains(stat, ") Z ")
		})
	}
}

func outboxReturns(agent *mesh.Node, jid string) []string {
	paths, _ := filepath.Glob(filepath.Join(agent.DataDir, "outbox", "[0-9]*_return_"+jid))
	return paths
}

func TestADamagedOutboxRecordCostsOnlyItself(t *testing.T) {
	t.Parallel()
	m := mesh.New(t)
	agent, g := m.Agent("web1"), newGate(t)
	damaged, whole := startJob(t, m, "web1", "cmd.run", g.wait()+"echo one"), startJob(t, m, "web1", "cmd.run", g.wait()+"echo two")
	mesh.Eventually(t, "both jobs to start", func() bool { return g.arrivals() == 2 })
	m.Stop()
	g.open()
	agent.Stop()
	paths := outboxReturns(agent, damaged)
	if len(paths) != 1 {
		t.Fatalf("the outbox holds %q", paths)
	}

	if err := os.Truncate(paths[0], 20); err != nil {
		t.Fatal(err)
	}

	m.Start()
	m.AwaitReady()
	agent.Start()
	m.Run("jobs", "watch", whole).Expect(t, 0, "two")
	m.Run("jobs", "watch", damaged).Expect(t, 1, "its return was damaged")
	agent.AwaitLog("an outbox record is damaged")
	if g.arrivals() != 2 {
		t.Errorf("two jobs started %d times", g.arrivals())
	}
}

func TestCallWorksBesideAnAgentAndWithoutAController(t *testing.T) {
	t.Parallel()
	m := mesh.New(t)
	agent, g := m.Agent("web1"), newGate(t)
	jid := startJob(t, m, "web1", "cmd.run", g.wait()+"echo undisturbed")
	g.awaitArrival()
	agent.Run("call", "cmd.run", "echo beside").Expect(t, 0, "local:\n    beside")
	awaitEvent(t, m, "salt/job/*/ret/web1", `"return": "beside"`)
	m.Run("exec", "web1", "saltutil.find_job", jid).Expect(t, 0, jid)
	g.open()
	m.Run("jobs", "watch", jid).Expect(t, 0, "undisturbed")

	m.Stop()
	agent.Run("call", "cmd.run", "echo alone").Expect(t, 0, "local:\n    alone")
	agent.Run("call", "event.send", "site/alone").Expect(t, 0)
	m.Start()
	m.AwaitReady()
	awaitEvent(t, m, "site/alone")
	run := jidIn(t, awaitEvent(t, m, "salt/job/*/ret/web1", `"return": "alone"`))
	m.Run("jobs", "show", run).Expect(t, 0, "cmd.run", "alone")
	if returns := storedEvents(m, "salt/job/*/ret/web1"); strings.Count(returns, `"return": "beside"`) != 1 || strings.Contains(m.Log(), "clone") {
		t.Errorf("the returns are %s", returns)
	}
}

func TestGrainsRefreshEvery(t *testing.T) {
	t.Parallel()
	m := mesh.New(t)
	agent := m.Agent("web1", "grains_refresh_every: 0.02")
	m.Run("exec", "-G", "role:web", "test.ping").Expect(t, 2)
	mesh.WriteFile(t, filepath.Join(agent.Dir, "grains"), "role: web\n")
	mesh.Eventually(t, "the new grain to match", func() bool { return m.Run("exec", "-G", "role:web", "test.ping").Exit == 0 })
}
