package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/brinemesh/brine/e2e/internal/mesh"
	"github.com/brinemesh/brine/internal/host/testenv"
	"github.com/brinemesh/brine/internal/protocol/bus"
	"github.com/brinemesh/brine/internal/protocol/jobs"
)

func TestQueueOffline(t *testing.T) {
	t.Parallel()
	m := mesh.New(t)
	agent, runs := m.Agent("web1"), filepath.Join(mesh.TempDir(t), "runs")
	agent.Stop()
	awaitOffline(t, m, "web1")
	note := func(word string) string { return "echo " + word + " >>" + runs }
	m.Run("exec", "-t", "1", "web1", "cmd.run", note("unqueued")).Expect(t, 1, "[Not connected]")
	queuing := m.Run("exec", "--show-jid", "-t", "1", "--queue-offline", "2h", "web1", "cmd.run", note("queued"))
	queuing.Expect(t, 1, "The job is queued for it")
	expired := startJob(t, m, "--queue-offline", "0.5", "web1", "cmd.run", note("expired"))
	cancelled := startJob(t, m, "--queue-offline", "2h", "web1", "cmd.run", note("cancelled"))
	m.Must("jobs", "cancel", cancelled)
	awaitOutcome(t, m, expired, "web1", jobs.Undelivered)
	awaitOutcome(t, m, cancelled, "web1", jobs.Cancelled)

	m.Kill()
	m.Start()
	m.AwaitReady()
	m.Run("jobs", "list", "--unfinished").Expect(t, 0, jidIn(t, queuing.Stdout), "1 pending")
	agent.Start()
	m.Must("jobs", "watch", jidIn(t, queuing.Stdout))
	agent.Restart()
	m.AwaitAgent("web1")
	if got := mesh.ReadFile(runs); got != "queued\n" {
		t.Errorf("the jobs wrote %q", got)
	}
}

func TestALateReturnReplacesLost(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	m := mesh.New(t, "lost_after: 4")
	agent, g := m.Agent("web1"), newGate(t)
	jid := startJob(t, m, "web1", "cmd.run", g.wait()+"echo late")
	g.awaitArrival()
	agent.Kill()
	awaitOutcome(t, m, jid, "web1", jobs.Lost)
	m.Run("jobs", "watch", jid).Expect(t, 1, "Lost: no word from the agent")
	agent.Start()
	awaitOutcome(t, m, jid, "web1", jobs.Returned)
	m.Run("jobs", "watch", jid).Expect(t, 1, "The agent stopped while this job was running", "1 failed and 0 did not return")
	mesh.Eventually(t, "the summary to count the return", func() bool {
		return strings.Contains(m.Must("jobs", "list", "--function", "cmd.run"), "1 failed")
	})
}

func TestTheCommandWaitsWhileAnAgentWorks(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	m := mesh.New(t, "gather_job_timeout: 4")
	m.Agent("web1")
	m.Run("exec", "-t", "1", "web1", "test.sleep", "8").Expect(t, 0, "True")
}

func TestFollowPrintsLinesAsTheyCome(t *testing.T) {
	t.Parallel()
	m := mesh.New(t)
	m.Agent("web1")
	m.Agent("web2")
	g := newGate(t)
	follow := m.Background("exec", "--follow", "web*", "cmd.run", "echo early; "+g.wait()+"printf late; exit 3")
	follow.Await("web1 | early\n")
	follow.Await("web2 | early\n")
	g.open()
	result := follow.Wait()
	result.Expect(t, 1, "web1 | late\n", "web2 | late\n", "web1 | [retcode 3]")
	if strings.Count(result.Stdout, "early") != 2 {
		t.Errorf("output is repeated: %v", result)
	}

	piped := m.Run("exec", "--follow", "--out=json", "web1", "cmd.run", "echo hello")
	if fromJSON[map[string]string](t, piped.Stdout)["web1"] != "hello" || piped.Stderr != "web1 | hello\n" {
		t.Errorf("beside JSON: %v", piped)
	}
}

func TestCtrlCLeavesTheJobRunning(t *testing.T) {
	t.Parallel()
	m := mesh.New(t)
	m.Agent("web1")
	g := newGate(t)
	command := m.Background("exec", "--show-jid", "web1", "cmd.run", g.wait()+"echo went on")
	command.Await("jid: ")
	command.Signal(os.Interrupt)
	jid := jidIn(t, command.Stdout())
	command.Wait().Expect(t, 130, "brine jobs watch "+jid)
	g.open()
	m.Run("jobs", "watch", jid).Expect(t, 0, "went on")
	m.Run("jobs", "cancel", jid).Expect(t, 1, "already finished")
}

func TestEventsReplayAndThenFollow(t *testing.T) {
	t.Parallel()
	m := mesh.New(t)
	m.Must("run", "event.send", "site/before", "{n: 1}")
	events := m.Background("events", "--since", "10m", "site/*")
	events.Await("site/before")
	m.Must("run", "event.send", "elsewhere/between", "{n: 2}")
	m.Restart()
	m.AwaitReady()
	m.Must("run", "event.send", "site/after", "{n: 3}")
	events.Await("site/after")
	events.Signal(syscall.SIGINT)
	if result := events.Wait(); result.Exit != 0 || strings.Count(result.Stdout, "\n") != 2 {
		t.Errorf("want two events, got %v", result)
	}

	awaitEvent(t, m, "salt/run/*/new", "runner.event.send")
	awaitEvent(t, m, "salt/run/*/ret", `"success": true`)
}

func inHistory(m *mesh.Mesh, jid string) bool { return m.Run("jobs", "show", jid).Exit == 0 }

func TestOldHistoryIsTrimmed(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	m := mesh.New(t, "keep_jobs_seconds: 1")
	agent := m.Agent("web1")
	old := jidIn(t, m.Must("exec", "--show-jid", "web1", "test.ping"))
	agent.Stop()
	awaitOffline(t, m, "web1")
	unfinished := startJob(t, m, "--queue-offline", "1h", "web1", "test.ping")
	mesh.Eventually(t, "the old job to go", func() bool { return !inHistory(m, old) })
	m.Run("jobs", "show", old).Expect(t, 1, "it may have left the history")
	if list := m.Must("jobs", "list"); strings.Contains(list, old) || !strings.Contains(list, unfinished) {
		t.Errorf("the list is:\n%s", list)
	}

	m.Must("jobs", "cancel", unfinished)
	mesh.Eventually(t, "the cancelled job to go", func() bool { return !inHistory(m, unfinished) })
}

func TestAReturnIsKeptThoughItsJobHasLeftTheHistory(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	m := mesh.New(t, "keep_jobs_seconds: 8", "lost_after: 4")
	agent, g := m.Agent("web1"), newGate(t)
	jid := startJob(t, m, "web1", "cmd.run", g.wait())
	g.awaitArrival()
	agent.Kill()
	mesh.Eventually(t, "the job to go", func() bool { return !inHistory(m, jid) })
	agent.Start()
	mesh.Eventually(t, "its return to show", func() bool {
		return strings.Contains(m.Run("jobs", "show", jid).Stdout, "The agent stopped while this job was running")
	})
}

func TestHistoryStaysUnderItsCap(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	m := mesh.New(t, "history_max_bytes: 300000")
	m.Agent("web1")
	g := newGate(t)
	oldest := startJob(t, m, "web1", "cmd.run", g.wait())
	mesh.Eventually(t, "unfinished work to hold the history at its cap", func() bool {
		large := m.Run("exec", "--async", "web1", "cmd.run", g.wait(), "stdin="+counted(50_000))
		return strings.Contains(large.Stderr, "history_max_bytes is 300000")
	})

	mesh.Eventually(t, "status to say so", func() bool { return strings.Contains(m.Run("status").Stdout, "history is full") })
	watch := m.Background("jobs", "watch", "--progress", oldest)
	watch.Await("0 of 1 answered")
	m.Must("jobs", "cancel", oldest)
	watch.Wait().Expect(t, 1, "The job was killed")
	g.open()
	m.AwaitAgent("web1")
	mesh.Eventually(t, "the oldest job to go", func() bool { return !inHistory(m, oldest) })
}

func TestTheClientRefusesAMissingID(t *testing.T) {
	t.Parallel()
	m := mesh.New(t)
	client := adminClient(t, m)
	if err := client.Cancel(t.Context(), "", "me"); bus.CodeOf(err) != bus.NotFound || !strings.Contains(err.Error(), "not a job id") {
		t.Errorf("Cancel: %v", err)
	}

	for _, err := range client.Watch(t.Context(), "", patientWatch) {
		if err == nil || !strings.Contains(err.Error(), "not a job id") {
			t.Errorf("Watch: %v", err)
		}
	}
}

func TestADamagedJobIndexIsRebuilt(t *testing.T) {
	t.Parallel()
	m := mesh.New(t)
	jid := jidIn(t, m.Run("run", "--async", "test.arg").Stderr)
	path, header := filepath.Join(m.DataDir, "index.db"), 2*os.Getpagesize()
	for name, damage := range map[string]func(string) string{
		"overwritten":            func(whole string) string { return counted(len(whole)) },
		"cut after its header":   func(whole string) string { return whole[:header] },
		"noise after its header": func(whole string) string { return whole[:header] + counted(len(whole)-header) },
		"a bucket lost":          func(whole string) string { return strings.ReplaceAll(whole, "order", "ordex") },
	} {
		m.Run("jobs", "list").Expect(t, 0, jid)
		m.Stop()
		mesh.WriteFile(t, path, damage(mesh.ReadFile(path)))
		m.Start()
		m.AwaitReady()
		if list := m.Run("jobs", "list"); !strings.Contains(list.Stdout, jid) {
			t.Fatalf("%s: %v", name, list)
		}
		m.AwaitLog("is made anew")
	}
}

func TestAnAgentWithAFastClockDoesNotHideTheLatestJobs(t *testing.T) {
	t.Parallel()
	m := mesh.New(t)
	const future = "29990102150405123457"
	enrolHandmade(t, m, "ahead").expect(bus.Stored, jobs.Entry{Kind: jobs.KindReturn, JID: future})
	jid := jidIn(t, m.Run("run", "--async", "test.arg").Stderr)
	m.Run("jobs", "list", "-n", "1").Expect(t, 0, jid)
	m.Run("jobs", "list").Expect(t, 0, jid, future)
}

func TestWatchingAnAgentsOwnRunFailsIfTheRunDid(t *testing.T) {
	t.Parallel()
	m := mesh.New(t)
	agent := m.Agent("web1")

	for function, status := range map[string]int{"test.version": 0, "test.exception": 1} {
		agent.Run("call", function).Expect(t, status)
		var listed string
		mesh.Eventually(t, "the run of "+function, func() bool {
			listed = m.Must("jobs", "list", "--function", function)
			return strings.Contains(listed, function)
		})
		m.Run("jobs", "watch", jidIn(t, listed)).Expect(t, status, function)
	}
}
