package e2e

import (
	"strings"
	"testing"

	"github.com/brinemesh/brine/e2e/internal/mesh"
	"github.com/brinemesh/brine/internal/host/testenv"
	"github.com/brinemesh/brine/internal/protocol/bus"
	"github.com/brinemesh/brine/internal/protocol/jobs"
)

// batchMesh has the agents a, b and c, which can run mesh.Turns.
func batchMesh(t *testing.T, settings ...string) (*mesh.Mesh, map[string]*mesh.Node) {
	t.Helper()
	m, agents := mesh.New(t, settings...), map[string]*mesh.Node{}
	for _, id := range []string{"a", "b", "c"} {
		agents[id] = m.NewAgent(id)
		agents[id].Env = []string{mesh.NameVariable + "=" + id}
		agents[id].Start()
	}

	for id := range agents {
		m.AwaitAgent(id)
	}
	return m, agents
}

func awaitShown(t *testing.T, m *mesh.Mesh, jid, text string) {
	t.Helper()
	mesh.Eventually(t, "the job to show "+text, func() bool { return strings.Contains(m.Must("jobs", "show", jid), text) })
}

func TestBatch(t *testing.T) {
	t.Parallel()
	m, agents := batchMesh(t)

	t.Run("pause and resume outlast the controller", func(t *testing.T) {
		turns := mesh.NewTurns(t)
		jid := startJob(t, m, "-b", "1", "*", "cmd.run", turns.Command())
		turns.Await("+a")
		m.Run("jobs", "show", jid).Expect(t, 0, "running: 0 done, 1 running, 0 failed, 2 waiting")
		m.Must("jobs", "pause", jid)
		turns.Finish(0, "a", "b", "c")
		awaitOutcome(t, m, jid, "a", jobs.Returned)
		m.Kill()
		m.Start()
		for id := range agents {
			m.AwaitAgent(id)
		}

		m.Run("jobs", "list", "--unfinished").Expect(t, 0, "paused", "1 done, 0 running, 0 failed, 2 waiting")
		awaitStoredSummary(t, m, jid, func(s jobs.Summary) bool {
			return s.Status == jobs.StatusPaused && s.Batch.Done == 1 && s.Batch.Waiting == 2
		})
		watching := m.Background("jobs", "watch", jid)
		watching.Await("The batch is paused")
		turns.Expect("+a -a")
		m.Must("jobs", "resume", jid)
		watching.Wait().Expect(t, 0, "Executing run on ['c']")
		turns.Expect("+a -a +b -b +c -c")
		m.Run("jobs", "pause", jid).Expect(t, 1, "already finished")
		m.Run("events", "--no-follow", "brine/job/"+jid+"/*").Expect(t, 0, "/pause", "/resume")
	})

	t.Run("cancel", func(t *testing.T) {
		turns := mesh.NewTurns(t)
		jid := startJob(t, m, "-b", "1", "*", "cmd.run", turns.Command())
		turns.Await("+a")
		m.Must("jobs", "pause", jid)
		m.Must("jobs", "cancel", jid)
		m.Run("jobs", "watch", jid).Expect(t, 1, "1 failed and 2 did not return")
		if result := awaitOutcome(t, m, jid, "c", jobs.Cancelled); !strings.HasPrefix(result.Reason, "it was cancelled by ") {
			t.Errorf("the reason is %q", result.Reason)
		}
		turns.Expect("+a")
	})

	t.Run("the rest follow a canary at once", func(t *testing.T) {
		turns := mesh.NewTurns(t)
		jid := startJob(t, m, "--canary", "1", "*", "cmd.run", turns.Command())
		turns.Await("+a")
		m.Run("jobs", "show", jid).Expect(t, 0, "1 running, 0 failed, 2 waiting")
		turns.Finish(0, "a")
		turns.Await("+b", "+c")
		turns.Finish(0, "b", "c")
		m.Must("jobs", "watch", jid)
	})

	for flags, want := range map[string]struct{ log, reason string }{
		"--canary 2 -b 1":          {"+a -a", "the canary a failed"},
		"--failhard -b 1":          {"+a -a", "a failed, and the batch has failhard"},
		"--max-failures 1 -b 1":    {"+a -a +b -b", "b failed, which is more failures than the 1 allowed"},
		"--max-failures 50% -b 1%": {"+a -a +b -b", "b failed, which is more failures than the 1 allowed"},
	} {
		t.Run(flags, func(t *testing.T) {
			turns := mesh.NewTurns(t)
			turns.Finish(3, "a", "b", "c")
			ended := m.Run(append(strings.Fields("exec --show-jid "+flags), "*", "cmd.run", turns.Command())...)
			ended.Expect(t, 1, "The batch starts no more agents: "+want.reason)
			turns.Expect(want.log)
			if result := awaitOutcome(t, m, jidIn(t, ended.Stdout), "c", jobs.Cancelled); result.Reason != want.reason {
				t.Errorf("the reason is %q", result.Reason)
			}
		})
	}

	t.Run("output for programs", func(t *testing.T) {
		if got := fromJSON[map[string]bool](t, m.Must("exec", "-b", "1", "--subset", "2", "--static", "--out=json", "*", "test.ping")); len(got) != 2 {
			t.Errorf("got %v", got)
		}
		fromJSON[map[string]bool](t, m.Must("exec", "-b", "1", "--out=json", "a", "test.ping"))
		m.Run("exec", "-b", "1", "--static", "*", "cmd.run", "exit 3").Expect(t, 1, "3 failed")
	})

	t.Run("bad input", func(t *testing.T) {
		for flags, text := range map[string]string{
			"-b 0": "cannot be 0", "-b some": "neither a count", "-b 1 --canary=-1": "negative", "--skip-lost": "need --batch",
			"-b 1 --max-failures 1.5": "--max-failures", "-b 1 --batch-wait soon": "--batch-wait",
		} {
			m.Run(append(strings.Fields("exec "+flags), "*", "test.ping")...).Expect(t, 64, text)
		}
		m.Run("jobs", "pause", startJob(t, m, "a", "test.ping")).Expect(t, 1, "not a batch")
	})

	t.Run("an offline agent holds no slot, and joins if it comes up", func(t *testing.T) {
		agents["a"].Stop()
		awaitOffline(t, m, "a")
		m.Run("exec", "-b", "1", "*", "test.ping").Expect(t, 1, "a is not connected", "[Not connected]", "0 failed and 1 did not return")
		turns := mesh.NewTurns(t)
		running := m.Background("exec", "-b", "1", "*", "cmd.run", turns.Command())
		turns.Finish(0, "a", "b")
		turns.Await("+c")
		agents["a"].Start()
		m.AwaitAgent("a")
		turns.Finish(0, "c")
		running.Wait().Expect(t, 0, "Executing run on ['a']")
		turns.Expect("+b -b +c -c +a -a")
	})

	t.Run("with --queue-offline it waits for one", func(t *testing.T) {
		agents["a"].Stop()
		awaitOffline(t, m, "a")
		turns := mesh.NewTurns(t)
		turns.Finish(0, "a", "b", "c")
		jid := startJob(t, m, "-b", "1", "--queue-offline", "1h", "*", "cmd.run", turns.Command())
		awaitShown(t, m, jid, "2 done, 0 running, 0 failed, 1 waiting")
		agents["a"].Start()
		m.Must("jobs", "watch", jid)
		turns.Expect("+b -b +c -c +a -a")
	})

	t.Run("settings", func(t *testing.T) {
		m.Set("batch_safe_limit: 3\nbatch_safe_size: 2")
		m.Run("exec", "*", "test.ping").Expect(t, 0, "NOTICE", "Executing run on ['a', 'b']")
		if text := m.Must("exec", "-L", "a,b", "test.ping"); strings.Contains(text, "Executing") {
			t.Errorf("under the limit: %s", text)
		}
	})
}

func awaitStoredSummary(t *testing.T, m *mesh.Mesh, jid string, wanted func(jobs.Summary) bool) {
	t.Helper()
	control := m.Admin()
	mesh.Eventually(t, "the summary of "+jid, func() bool {
		stored, err := bus.OpenBucket[jobs.Summary](control.Store, bus.Jobs).Get(t.Context(), jid)
		return err == nil && wanted(stored.Value)
	})
}

func TestBatchWithALostAgent(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	m, agents := batchMesh(t, "lost_after: 6")
	// lose kills an agent in the middle of a batch, and returns the command, which has not ended.
	lose := func(t *testing.T, flags ...string) (mesh.Turns, *mesh.Process, string) {
		turns := mesh.NewTurns(t)
		running := m.Background(append([]string{"exec", "--show-jid", "*", "cmd.run", turns.Command()}, flags...)...)
		turns.Await("+a")
		running.Await("jid: ")
		agents["a"].Kill()
		return turns, running, jidIn(t, running.Stdout())
	}
	revive := func() {
		agents["a"].Start()
		m.AwaitAgent("a")
	}

	t.Run("it keeps its slot until it returns", func(t *testing.T) {
		turns, running, jid := lose(t, "-b", "2")
		turns.Await("+b")
		awaitShown(t, m, jid, "it keeps its slot")
		m.Run("jobs", "show", jid).Expect(t, 0, "running: 0 done, 1 running, 1 failed, 1 waiting")
		revive()
		turns.Await("+c")
		turns.Finish(0, "b", "c")
		running.Wait().Expect(t, 1, "1 failed and 0 did not return")
	})

	t.Run("the batch pauses, and resume gives the slot up", func(t *testing.T) {
		turns, running, jid := lose(t, "-b", "1")
		turns.Finish(0, "b", "c")
		running.Wait().Expect(t, 1, "is paused: lost agents hold all its slots", "brine jobs resume "+jid)
		m.Run("jobs", "watch", jid).Expect(t, 1, "is paused")
		turns.Expect("+a")
		m.Must("jobs", "resume", jid)
		m.Run("jobs", "watch", jid).Expect(t, 1, "0 failed and 1 did not return")
		turns.Expect("+a +b -b +c -c")
		revive()
	})

	t.Run("--skip-lost goes on", func(t *testing.T) {
		turns, running, _ := lose(t, "-b", "1", "--skip-lost")
		turns.Finish(0, "b", "c")
		running.Wait().Expect(t, 1, "0 failed and 1 did not return")
		turns.Expect("+a +b -b +c -c")
	})
}
