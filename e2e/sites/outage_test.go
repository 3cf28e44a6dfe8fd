//go:build unix

package sites

import (
	"fmt"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/brinemesh/brine/e2e/internal/mesh"
)

// hold starts a job that waits for the test, and returns once it runs on each agent.
func hold(t *testing.T, top *mesh.Mesh, ids ...string) (mesh.Turns, string) {
	t.Helper()
	turns := mesh.NewTurns(t)
	jid := startJob(t, top, "-L", strings.Join(ids, ","), "cmd.run", turns.Command())
	for _, id := range ids {
		turns.Await("+" + id)
	}
	return turns, jid
}

func expectOnce(t *testing.T, top *mesh.Mesh, turns mesh.Turns, jid string, ids ...string) {
	t.Helper()
	awaitOutcomes(t, top, jid, strings.Join(ids, ":returned ")+":returned")
	for _, id := range ids {
		if starts, returns := strings.Count(turns.Log(), "+"+id), countEvents(top, "salt/job/"+jid+"/ret/"+id, jid); starts != 1 || returns != 1 {
			t.Errorf("%s started job %s %d times, and the top has %d returns", id, jid, starts, returns)
		}
	}
}

func TestLinkCutDuringAJob(t *testing.T) {
	t.Parallel()
	top := mesh.New(t, "order_masters: true", "lost_after: 20")
	paris := join(t, top, "paris", []string{"p1", "p2"})
	turns, jid := hold(t, top, "p1", "p2")

	paris.line.cut()
	awaitText(t, top, "site paris is not connected", "status")
	awaitText(t, paris.Mesh, "the link to the higher mesh is down", "status")
	turns.Finish(0, "p1")
	awaitOutcomes(t, paris.Mesh, jid, "p1:returned p2:pending")
	// They have only just gone, so this job waits for them until its time-out.
	awaitOutcomes(t, top, startJob(t, top, "-t", "1", "p*", "test.ping"), "p1:undelivered p2:undelivered")
	top.Run("exec", "-I", "role:web", "test.ping").Expect(t, 1, "only site paris can match its agents by pillar")
	queued := startJob(t, top, "--queue-offline=10m", "p1", "test.ping")
	local := startJob(t, paris.Mesh, "p1", "test.echo", "meanwhile")
	awaitOutcomes(t, paris.Mesh, local, "p1:returned")
	awaitOutcomes(t, top, jid, "p1:lost p2:lost")

	paris.line.mend()
	awaitOutcomes(t, top, queued, "p1:returned")
	turns.Finish(0, "p2")
	expectOnce(t, top, turns, jid, "p1", "p2")
	if count := countEvents(top, "salt/job/"+local+"/ret/p1", "meanwhile"); count != 1 {
		t.Errorf("the top has %d returns of the site's own job", count)
	}
	awaitText(t, top, "healthy", "status")
	awaitText(t, paris.Mesh, "healthy", "status")
}

func TestLinkCutDuringASchedule(t *testing.T) {
	t.Parallel()
	top := mesh.New(t, "order_masters: true")
	// The site would trim what the top lacks, but for the syndic's cursor.
	paris := join(t, top, "paris", []string{"p1"}, "keep_jobs_seconds: 1")
	file := filepath.Join(mesh.TempDir(t), "ticks")
	ticks := func() int { return strings.Count(mesh.ReadFile(file), "\n") }
	awaitTicks := func(more int) {
		goal := ticks() + more
		mesh.Eventually(t, "the schedule to run", func() bool { return ticks() >= goal })
	}
	top.Must("exec", "p1", "schedule.add", "tick", "function=cmd.run", fmt.Sprintf(`job_args=["echo >>%s; echo tick-$(wc -l <%[1]s)-"]`, file), "seconds=1")
	awaitTicks(2)

	paris.line.cut()
	paris.Must("exec", "p1", "event.send", "app/offline")
	awaitTicks(10)
	paris.syndic.Kill()
	paris.syndic = startSyndic(t, paris.Node)
	paris.line.mend()
	top.AwaitAgent("p1")
	awaitTicks(2)
	// It dies between two saves of its cursor, and sends some again.
	paris.syndic.Kill()
	paris.syndic = startSyndic(t, paris.Node)
	top.AwaitAgent("p1")
	top.Must("exec", "p1", "schedule.delete", "tick")

	var returns string
	mesh.Eventually(t, "the last return", func() bool {
		returns = top.Must("events", "--no-follow", "salt/job/*/ret/p1")
		return strings.Contains(returns, fmt.Sprintf(`"tick-%d-"`, ticks()))
	})
	for i := 1; i <= strings.Count(returns, `"tick-`) || i < 14; i++ {
		if count := strings.Count(returns, fmt.Sprintf(`"tick-%d-"`, i)); count != 1 {
			t.Errorf("the top has %d returns of run %d", count, i)
		}
	}
	if count := countEvents(top, "app/offline", "p1"); count != 1 {
		t.Errorf("the top has %d of the event", count)
	}
}

func TestEachPartyRestartsDuringAJob(t *testing.T) {
	t.Parallel()
	top := mesh.New(t, "order_masters: true")
	paris := join(t, top, "paris", nil)
	agent := startAgent(paris.Mesh, "p1")

	// This stands for another controller's machine: all that it shares with the first is the mesh.
	second := mesh.NewController(t, "syndic_master: "+top.Address)
	mesh.WriteFile(t, second.AdminFile(), mesh.ReadFile(paris.AdminFile()))
	for _, party := range []struct {
		name        string
		stop, start func()
	}{
		{"the top", top.Kill, func() { top.Start(); top.AwaitReady() }},
		{"the site's controller", paris.Kill, func() { paris.Start() }},
		{"the syndic", func() { paris.syndic.Kill() }, func() { paris.syndic = startSyndic(t, paris.Node) }},
		{"the agent", agent.Kill, func() { agent.Start() }},
		{"the syndic, for good", func() { startSyndic(t, second).Await("stands by"); paris.syndic.Signal(syscall.SIGKILL) }, func() {}},
	} {
		t.Log(party.name)
		top.AwaitAgent("p1")
		turns, jid := hold(t, top, "p1")
		party.stop()
		turns.Finish(0, "p1")
		party.start()
		expectOnce(t, top, turns, jid, "p1")
	}

	if keys := top.Must("key", "--out=json"); strings.Count(keys, "syndic:") != 1 {
		t.Errorf("the site's syndics have more than one key: %s", keys)
	}
}
