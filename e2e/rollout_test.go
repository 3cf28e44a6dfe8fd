//go:build unix

package e2e

import (
	"fmt"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/brinemesh/brine/e2e/internal/binary"
	"github.com/brinemesh/brine/e2e/internal/mesh"
	"github.com/brinemesh/brine/internal/host/testenv"
	"github.com/brinemesh/brine/internal/protocol/jobs"
)

// upgradeDuring does to an agent what its package does, while the job runs there, and lets both end.
func upgradeDuring(turns mesh.Turns, agent *mesh.Node) {
	turns.Await("+" + agent.Name)
	agent.Daemon.Signal(syscall.SIGUSR2)
	agent.AwaitLog("stops as soon as it runs no job")
	turns.Finish(0, agent.Name)
	agent.Daemon.Wait()
}

func TestASlotEndsWhenTheAgentIsBack(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	m, agents := batchMesh(t)

	t.Run("also over a restart of the controller, and for the last agent", func(t *testing.T) {
		turns := mesh.NewTurns(t)
		jid := startJob(t, m, "-b", "1", "-L", "a,b", "cmd.run", turns.Command())
		upgradeDuring(turns, agents["a"])
		awaitShown(t, m, jid, jobs.ReasonRestarting)
		awaitEvent(t, m, "salt/job/"+jid+"/ret/a", `"restart": "restart the agent after an upgrade"`)

		m.Kill()
		m.Start()
		m.AwaitAgent("b")
		watching := m.Background("jobs", "watch", jid)
		watching.Await("a has returned, and keeps its slot")
		turns.Expect("+a -a")

		agents["a"].Start()
		upgradeDuring(turns, agents["b"])
		watching.Await("b has returned, and keeps its slot")
		m.Run("jobs", "show", jid).Expect(t, 0, "running: 1 done, 1 running")

		agents["b"].Start()
		watching.Wait().Expect(t, 0)
	})

	t.Run("one that does not come back stops the batch", func(t *testing.T) {
		turns := mesh.NewTurns(t)
		running := m.Background("exec", "-b", "1", "--restart-timeout", "1", "*", "cmd.run", turns.Command())
		turns.Await("+a")
		agents["a"].Daemon.Signal(syscall.SIGTERM)
		agents["a"].AwaitLog("waiting for running jobs")
		turns.Finish(0, "a", "b", "c")

		running.Wait().Expect(t, 1, "The batch starts no more agents: a did not ", "1 failed and 2 did not return")
		turns.Expect("+a -a")
	})

	t.Run("--skip-lost goes on, and still fails", func(t *testing.T) {
		turns := mesh.NewTurns(t)
		running := m.Background("exec", "-b", "1", "--restart-timeout", "1", "--skip-lost",
			"-L", "b,c", "cmd.run", turns.Command())
		upgradeDuring(turns, agents["b"])
		turns.Finish(0, "c")

		running.Wait().Expect(t, 1, "b did not ", "1 failed and 0 did not return")
		turns.Expect("+b -b +c -c")
	})

	t.Run("a cancel ends the wait", func(t *testing.T) {
		turns := mesh.NewTurns(t)
		jid := startJob(t, m, "-b", "1", "c", "cmd.run", turns.Command())
		upgradeDuring(turns, agents["c"])
		awaitShown(t, m, jid, jobs.ReasonRestarting)

		m.Must("jobs", "cancel", jid)
		m.Run("jobs", "watch", jid).Expect(t, 1, "c had not come back from its restart")
	})
}

// The agent cannot know what a command sets going, so the controller watches it for a moment.
func TestACommandThatMayRestartTheAgentHoldsItsSlot(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	m, agents := batchMesh(t)
	turns := mesh.NewTurns(t)
	turns.Finish(0, "a", "b", "c")

	// The first stays up, and the second goes down once its job has returned.
	restart := fmt.Sprintf("([ $%s = b ] && sleep 0.3 && kill %d) >/dev/null 2>&1 & ",
		mesh.NameVariable, agents["b"].Daemon.PID())
	m.Run("exec", "-b", "1", "--restart-timeout", "1", "*", "cmd.exec_code", "sh", restart+turns.Command()).
		Expect(t, 1, "The batch starts no more agents: b did not ")
	turns.Expect("+a -a +b -b")
}

func TestARestoredBatchStillWaitsForARestart(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	m, agents := batchMesh(t)
	turns := mesh.NewTurns(t)
	jid := startJob(t, m, "-b", "1", "--restart-timeout", "1h", "-L", "a,b", "cmd.run", turns.Command())
	upgradeDuring(turns, agents["a"])
	awaitShown(t, m, jid, jobs.ReasonRestarting)

	backup := filepath.Join(t.TempDir(), "backup")
	m.Must("backup", backup)
	m.Kill()
	m.DataDir = filepath.Join(m.Dir, "restored")
	m.Set("data_dir: " + m.DataDir)
	m.Must("restore", backup)
	m.Start()
	m.AwaitAgent("b")

	turns.Finish(0, "b")
	m.Must("jobs", "resume", jid)
	watching := m.Background("jobs", "watch", jid)
	watching.Await("a has returned, and keeps its slot")
	m.Must("exec", "b", "test.ping")
	turns.Expect("+a -a")

	agents["a"].Start()
	watching.Wait().Expect(t, 0)
	turns.Expect("+a -a +b -b")
}

// Its return announces nothing, so the controller watches it leave.
func TestAnUpgradeFromTheFirstReleaseHoldsItsSlot(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	program := binary.FirstRelease(t)
	m := mesh.New(t)
	agents := map[string]*mesh.Node{}
	for _, id := range []string{"a", "b"} {
		agents[id] = m.NewAgent(id)
		agents[id].Program, agents[id].Env = program, []string{mesh.NameVariable + "=" + id}
		agents[id].Start()
		m.AwaitAgent(id)
	}

	turns := mesh.NewTurns(t)
	turns.Finish(0, "b")
	running := m.Background("exec", "-b", "1", "--restart-timeout", "1", "*", "cmd.run", turns.Command())
	upgradeDuring(turns, agents["a"])
	running.Wait().Expect(t, 1, "The batch starts no more agents: a did not ")
	turns.Expect("+a -a")

	agents["a"].Start()
	m.AwaitAgent("a")
	turns = mesh.NewTurns(t)
	turns.Finish(0, "b")
	running = m.Background("exec", "-b", "1", "*", "cmd.run", turns.Command())
	upgradeDuring(turns, agents["a"])
	agents["a"].Program = ""
	agents["a"].Start()
	running.Wait().Expect(t, 0)
	turns.Expect("+a -a +b -b")
}

func TestStepsTakeTheOptionsOfABatch(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	turns := mesh.NewTurns(t)
	const fail = "echo ran >>OUT/NAME; false"
	failing := func(name string, options ...string) string {
		return command(name, "web*", strings.Replace(fail, "NAME", name, 1), options...)
	}
	s := newSite(t,
		"salt/options.sls", failing("canary", "{canary: 1}")+
			failing("tolerant", "{batch: 1}", "{max_failures: 1}")+
			failing("safe", "{batch_safe_limit: 2}", "{batch_safe_size: 1}", "{max_failures: 0}")+
			failing("unbatched", "{max_failures: 1}")+
			failing("judged", "{canary: 1}", "{fail_function: test.true}")+
			"exists: {salt.function: [name: file.file_exists, tgt: web*, arg: [OUT/missing], canary: 1]}\n",
		"salt/upgrade.sls", command("upgrade", "web*", turns.Command(), "{batch: 1}", "{restart_timeout: 1}"),
	)
	agents := map[string]*mesh.Node{}
	for _, id := range []string{"web1", "web2", "web3"} {
		agents[id] = s.NewAgent(id)
		agents[id].Env = []string{mesh.NameVariable + "=" + id}
		agents[id].Start()
	}
	for id := range agents {
		s.AwaitAgent(id)
	}

	steps := s.orchestrate("options")
	for name, want := range map[string]struct {
		runs    int
		comment string
	}{
		"canary":    {1, "the canary web1 failed"},
		"tolerant":  {2, "more failures than the 1 allowed"},
		"safe":      {1, "more failures than the 0 allowed"},
		"unbatched": {0, "need batch"},
		"judged":    {0, "fail_function"},
		"exists":    {0, "the canary web1 failed"},
	} {
		s.expectFile(name, strings.Repeat("ran\n", want.runs))
		if step := steps[name]; step.Result == nil || *step.Result || !strings.Contains(step.Comment, want.comment) {
			t.Errorf("step %s gave %+v, want a failure with %q", name, step, want.comment)
		}
	}

	jid := s.startOrchestration("upgrade")
	upgradeDuring(turns, agents["web1"])
	if step := s.awaitSteps(jid)["upgrade"]; *step.Result || !strings.Contains(step.Comment, "\nweb1 did not ") {
		t.Errorf("the step gave %+v", step)
	}
	turns.Expect("+web1 -web1")
}
