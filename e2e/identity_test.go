//go:build unix

package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/brinemesh/brine/e2e/internal/binary"
	"github.com/brinemesh/brine/e2e/internal/mesh"
	"github.com/brinemesh/brine/internal/host/testenv"
	"github.com/brinemesh/brine/internal/protocol/jobs"
)

// cloneOf returns an agent, not yet started, on a copy of another's data_dir as it is now.
func cloneOf(t *testing.T, m *mesh.Mesh, original *mesh.Node) *mesh.Node {
	t.Helper()
	clone := m.NewAgent(original.Name, askOften, "grains: {which: clone}")
	for _, name := range []string{"agent.key", "journal", "lineage"} {
		mesh.WriteFile(t, filepath.Join(clone.DataDir, name), mesh.ReadFile(filepath.Join(original.DataDir, name)))
	}
	return clone
}

func awaitHolder(t *testing.T, m *mesh.Mesh, id, which string) {
	t.Helper()
	mesh.Eventually(t, "the "+which+" to hold the id", func() bool {
		grains := fromJSON[map[string]map[string]any](t, m.Must("run", "--out=json", "cache.grains", id))
		return grains[id]["which"] == which
	})
}

func TestAJobGoesToNoOtherDisk(t *testing.T) {
	testenv.Long(t)
	t.Parallel()

	t.Run("in a stall, and over a takeover", func(t *testing.T) {
		t.Parallel()
		m := mesh.New(t)
		original := m.Agent("web1", askOften, "grains: {which: original}")

		// The clone's journal has the first job, and lacks the others.
		before, plain, batch := newGate(t), newGate(t), newGate(t)
		jids := []string{startJob(t, m, "web1", "cmd.shell", before.wait())}
		before.awaitArrival()
		clone := cloneOf(t, m, original)
		jids = append(jids, startJob(t, m, "web1", "cmd.shell", plain.wait()))
		jids = append(jids, startJob(t, m, "-b", "1", "web1", "cmd.shell", batch.wait()))
		plain.awaitArrival()
		batch.awaitArrival()

		original.Daemon.Signal(syscall.SIGSTOP)
		clone.Start()
		awaitHolder(t, m, "web1", "clone")
		m.Run("status").Expect(t, 1, "has taken the id web1", "empty its data_dir")

		m.Kill()
		m.Start()
		m.AwaitAgent("web1")

		original.Daemon.Signal(syscall.SIGCONT)
		awaitHolder(t, m, "web1", "original")
		for _, held := range []gate{before, plain, batch} {
			held.open()
		}
		for _, jid := range jids {
			m.Run("jobs", "watch", jid).Expect(t, 0)
		}
		if starts := before.arrivals() + plain.arrivals() + batch.arrivals(); starts != 3 {
			t.Errorf("3 jobs started %d times", starts)
		}

		mesh.Eventually(t, "the refused clone to show", func() bool {
			return strings.Contains(m.Run("status").Stdout, "has a clone at")
		})
	})

	t.Run("a clone does not say that it never ran", func(t *testing.T) {
		t.Parallel()
		m := mesh.New(t, "lost_after: 4")
		original := m.Agent("web1")
		clone := cloneOf(t, m, original)
		held := newGate(t)
		jid := startJob(t, m, "web1", "cmd.shell", held.wait())
		held.awaitArrival()

		original.Kill()
		clone.Start()
		awaitHolder(t, m, "web1", "clone")
		m.Run("jobs", "cancel", jid)
		result := awaitOutcome(t, m, jid, "web1", jobs.Lost)
		if !strings.Contains(result.Reason, "another key or disk") || held.arrivals() != 1 {
			t.Errorf("it started %d times, and is lost with %q", held.arrivals(), result.Reason)
		}
	})

	t.Run("an agent that crashes gets what was sent to it", func(t *testing.T) {
		t.Parallel()
		m := mesh.New(t)
		agent := m.Agent("web1")
		agent.Daemon.Signal(syscall.SIGSTOP)
		jid := startJob(t, m, "web1", "cmd.run", "exit 0")
		agent.Kill()
		agent.Start()

		m.Run("jobs", "watch", jid).Expect(t, 0)
		m.Run("status").Expect(t, 0)
	})

	// The start of a container often runs chown -R, which cannot be told from an old copy written over the files.
	t.Run("an agent whose files were touched after a crash is no clone, and starts nothing twice", func(t *testing.T) {
		t.Parallel()
		m := mesh.New(t)
		agent := m.Agent("web1")
		known, forgotten := newGate(t), newGate(t)
		interrupted := startJob(t, m, "web1", "cmd.shell", known.wait())
		known.awaitArrival()

		backup := filepath.Join(t.TempDir(), "backup")
		shell(t, m.Node, `mkdir "$2" && cp -p "$1"/journal* "$1"/lock "$2"`, agent.DataDir, backup)
		later := startJob(t, m, "web1", "cmd.shell", forgotten.wait())
		forgotten.awaitArrival()

		agent.Kill()
		shell(t, m.Node, `cp -p "$2"/* "$1"`, agent.DataDir, backup)
		agent.Start()
		m.Run("jobs", "watch", interrupted).Expect(t, 1, "stopped while this job was running")
		m.Run("jobs", "watch", later).Expect(t, 1, "may have started here before")

		m.Must("exec", "-t", "60", "web1", "cmd.run", "exit 0")
		m.Run("status").Expect(t, 0)
		if forgotten.arrivals() != 1 {
			t.Errorf("job %s started %d times", later, forgotten.arrivals())
		}
	})

	t.Run("an image of a stopped agent is named when it takes the id", func(t *testing.T) {
		t.Parallel()
		m := mesh.New(t)
		original := m.Agent("web1")
		original.Stop()
		clone := cloneOf(t, m, original)
		original.Set("grains: {which: original}")
		original.Start()
		awaitHolder(t, m, "web1", "original")

		original.Daemon.Signal(syscall.SIGSTOP)
		defer original.Daemon.Signal(syscall.SIGCONT)
		clone.Start()
		awaitHolder(t, m, "web1", "clone")
		m.Run("status").Expect(t, 1, "has taken the id web1")
	})

	t.Run("a queued job reaches a new disk with the same key", func(t *testing.T) {
		t.Parallel()
		m := mesh.New(t)
		agent := m.Agent("web1")
		agent.Stop()
		awaitOffline(t, m, "web1")
		jid := startJob(t, m, "--queue-offline", "1h", "web1", "cmd.run", "exit 0")

		if err := os.Remove(filepath.Join(agent.DataDir, "lineage")); err != nil {
			t.Fatal(err)
		}
		agent.Start()
		m.Run("jobs", "watch", jid).Expect(t, 0)
	})
}

func TestAnAgentThatFollowsItselfIsNoClone(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	m := mesh.New(t)
	agent := m.NewAgent("web1", "grains: {which: old}")
	agent.Program = binary.FirstRelease(t)
	agent.Start()
	awaitHolder(t, m, "web1", "old")

	startAs := func(next *mesh.Node, which string) {
		t.Helper()
		next.Set("grains: {which: " + which + "}")
		next.Start()
		awaitHolder(t, m, "web1", which)
		m.Must("exec", "-t", "60", "web1", "cmd.run", "exit 0")
		m.Run("status").Expect(t, 0)
	}

	agent.Stop()
	agent.Program = ""
	startAs(agent, "upgraded")
	backup := cloneOf(t, m, agent)

	agent.Stop()
	startAs(agent, "restarted")

	agent.Kill()
	startAs(backup, "restored")
}

func TestAJobThatWaitsRunsOnNoLaterKey(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	m, agents := batchMesh(t)
	agents["c"].Stop()
	awaitOffline(t, m, "c")

	turns := mesh.NewTurns(t)
	queued := startJob(t, m, "--queue-offline", "1h", "c", "cmd.run", turns.Command())
	batch := startJob(t, m, "-b", "1", "-L", "a,b", "cmd.run", turns.Command())
	turns.Await("+a")

	agents["b"].Stop()
	for _, id := range []string{"b", "c"} {
		m.Must("key", "-y", "-d", id)
		m.Agent(id)
	}
	turns.Finish(0, "a", "b", "c")

	for jid, agent := range map[string]string{queued: "c", batch: "b"} {
		m.Run("jobs", "watch", jid).Expect(t, 1, "its key was deleted")
		awaitOutcome(t, m, jid, agent, jobs.Undelivered)
	}
	turns.Expect("+a -a")
}

func TestAnAgentThatHasOnlyJustGoneIsWaitedFor(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	m := mesh.New(t)
	agent := m.Agent("web1")
	agent.Stop()
	awaitOffline(t, m, "web1")

	plain := m.Background("exec", "--show-jid", "-t", "60", "web1", "test.ping")
	batch := m.Background("exec", "--show-jid", "-t", "60", "-b", "1", "web1", "test.ping")

	// Once the command has given up, the job never runs there.
	missed := m.Run("exec", "--show-jid", "-t", "1", "web1", "test.ping")
	missed.Expect(t, 1, "[Not connected]")
	awaitOutcome(t, m, jidIn(t, missed.Stdout), "web1", jobs.Undelivered)

	plain.Await("jid: ")
	batch.Await("jid: ")
	agent.Start()
	plain.Wait().Expect(t, 0, "True")
	batch.Wait().Expect(t, 0, "True")
}

func TestAnAgentThatIsLongGoneIsNamedAtOnce(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	m := mesh.New(t, "lost_after: 1")
	m.Agent("web1").Stop()

	mesh.Eventually(t, "a job to wait for it no more", func() bool {
		jid := startJob(t, m, "-t", "1h", "web1", "test.ping")
		report := fromJSON[jobs.Report](t, m.Must("jobs", "show", jid, "--out=json"))
		return report.Results[0].Reason == jobs.ReasonOffline
	})
}
