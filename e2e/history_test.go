package e2e

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/brinemesh/brine/e2e/internal/mesh"
	"github.com/brinemesh/brine/internal/host/testenv"
	"github.com/brinemesh/brine/internal/protocol/bus"
	"github.com/brinemesh/brine/internal/protocol/jobs"
)

// filesHolding returns the files under a folder that have a text in them.
func filesHolding(dir, text string) (paths []string) {
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() && strings.Contains(mesh.ReadFile(path), text) {
			paths = append(paths, path)
		}
		return nil // a running daemon's files come and go
	})
	return paths
}

func TestHistoryIsTrimmedAroundALongJobAndLeavesTheIndex(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	m := mesh.New(t, "keep_jobs_seconds: 1")
	m.Agent("web1")
	g, argument, index := newGate(t), rand.Text(), filepath.Join(m.DataDir, "index.db")
	long := startJob(t, m, "web1", "cmd.run", g.wait()+"echo at-last")
	short := jidIn(t, m.Must("exec", "--show-jid", "web1", "test.echo", argument))
	mesh.Eventually(t, "the index to have the argument", func() bool { return len(filesHolding(index, argument)) > 0 })

	mesh.Eventually(t, "the later job to go", func() bool { return !inHistory(m, short) })
	mesh.Eventually(t, "its argument to leave the index", func() bool { return len(filesHolding(index, argument)) == 0 })
	for _, list := range []string{m.Must("jobs", "list"), m.Must("run", "jobs.list_jobs")} {
		if strings.Contains(list, short) || !strings.Contains(list, long) {
			t.Errorf("the list is:\n%s", list)
		}
	}

	// Neither the gaps nor the job before them trouble a controller that starts.
	m.Restart()
	m.AwaitAgent("web1")
	m.Must("status")
	watch := m.Background("jobs", "watch", "--progress", long)
	watch.Await("0 of 1 answered")
	g.open()
	watch.Wait().Expect(t, 0, "at-last")
	mesh.Eventually(t, "the long job to go", func() bool { return !inHistory(m, long) })
}

func TestWithoutAJobCacheReturnsLeaveTheDisk(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	m := mesh.New(t, "job_cache: False")
	m.Agent("web1")
	secret, dir := rand.Text(), t.TempDir()

	var jids []string
	for name, text := range map[string]string{"small": secret, "large": secret + counted(1_200_000)} {
		mesh.WriteFile(t, filepath.Join(dir, name), text)
		result := m.Run("exec", "--show-jid", "web1", "cmd.run", "cat "+filepath.Join(dir, name)+"; exit 3")
		result.Expect(t, 1, secret)
		jids = append(jids, jidIn(t, result.Stdout))
	}

	expectNoReturns := func() {
		t.Helper()
		shown := storedEvents(m, "*")
		for _, jid := range jids {
			show := m.Run("jobs", "show", jid)
			show.Expect(t, 0, "retcode 3", "the return is not kept")
			watch := m.Run("jobs", "watch", jid)
			watch.Expect(t, 1, "retcode 3", "the return is not kept")
			shown += show.Stdout + watch.Stdout + m.Run("run", "jobs.list_job", jid).Stdout
		}

		if strings.Contains(shown, secret) {
			t.Errorf("a return can be read: %.2000s", shown)
		}
	}
	expectNoReturns()
	mesh.Eventually(t, "the returns to leave the disk", func() bool { return len(filesHolding(m.DataDir, secret)) == 0 })
	expectNoReturns()

	m.Restart()
	m.AwaitAgent("web1")
	m.Must("status")
	m.Must("backup", filepath.Join(dir, "backup"))
}

func TestWithoutAJobCacheAReaderThatIsTooSlowGetsAnError(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	m := mesh.New(t, "job_cache: False")
	m.Agent("web1")
	client, secret, file := adminClient(t, m), rand.Text(), filepath.Join(t.TempDir(), "large")
	mesh.WriteFile(t, file, secret+counted(1_200_000))
	g := newGate(t)
	id := jobs.ID(startJob(t, m, "-b", "1", "web1", "cmd.run", g.wait()+"cat "+file))

	expectMiss := func(meanwhile func()) {
		t.Helper()
		var last error
		for update, err := range client.Watch(t.Context(), id, patientWatch) {
			last = err
			if update.Job != nil {
				meanwhile()
			} else if update.Result != nil {
				t.Errorf("the reader got %.200s", update.Result.Value)
			}
		}

		if bus.CodeOf(last) != bus.NotFound || !strings.Contains(last.Error(), "erased before they were read") {
			t.Errorf("the watch ends with %v", last)
		}
	}

	// The first reader stalls while the job runs. The second is one that reconnects.
	expectMiss(func() {
		g.open()
		awaitOutcome(t, m, string(id), "web1", jobs.Returned)
		mesh.Eventually(t, "the return to be erased", func() bool { return len(filesHolding(m.DataDir, secret)) == 0 })
	})
	expectMiss(func() {})
	m.Run("jobs", "watch", string(id)).Expect(t, 0, "the return is not kept")
}

func TestWithoutAJobCacheAnOrchestrationStillSeesItsSteps(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	tree := t.TempDir()
	mesh.WriteFile(t, filepath.Join(tree, "fails.sls"), "unsound: {test.fail_without_changes: []}")
	mesh.WriteFile(t, filepath.Join(tree, "orch.sls"), `
echo: {salt.function: [{name: test.echo}, {tgt: web1}, {arg: [from-the-step]}]}
apply: {salt.state: [{tgt: web1}, {sls: fails}, {batch: 1}]}
`)
	m := mesh.New(t, "job_cache: False", fmt.Sprintf("file_roots: {base: [%q]}", tree))
	m.Agent("web1")

	result := m.Run("run", "state.orchestrate", "orch")
	result.Expect(t, 1, "from-the-step", "unsound")
	if strings.Contains(result.Stdout, "is not kept") {
		t.Error(result)
	}
}

func TestWithoutRunnerReturnsOnlyThoseOfAgentsAreKept(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	m := mesh.New(t, "runner_returns: False")
	m.Agent("only-agent")
	m.Run("run", "manage.up").Expect(t, 0, "only-agent")
	echo := jidIn(t, m.Must("exec", "--show-jid", "only-agent", "test.echo", "kept"))

	awaitEvent(t, m, "salt/run/*/ret", "the return is not kept")
	m.Run("run", "jobs.lookup_jid", echo).Expect(t, 0, "kept", "only-agent")
}

func TestAnEventReturnerMissesNothingOverAFailureAndARestart(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	trail := filepath.Join(t.TempDir(), "trail")
	if err := os.Mkdir(trail, 0o700); err != nil {
		t.Fatal(err)
	}
	m := mesh.New(t, "event_return: rawfile_json", "rawfile_json.filename: "+trail,
		"event_return_whitelist: ['audit/*']", "event_return_blacklist: ['audit/noise']")
	agent := m.Agent("web1")
	send := func(tags ...string) {
		for _, tag := range tags {
			agent.Must("call", "event.send", tag)
		}
	}

	send("audit/1", "audit/noise", "other/1", "audit/2")
	mesh.Eventually(t, "status to name the returner", func() bool {
		return strings.Contains(m.Run("status").Stdout, "the returner rawfile_json fails")
	})
	m.Stop()
	if err := os.Remove(trail); err != nil {
		t.Fatal(err)
	}
	for _, tag := range []string{"audit/3", "audit/4"} {
		m.Start()
		m.AwaitAgent("web1")
		send(tag)
		mesh.Eventually(t, tag+" to be written", func() bool { return strings.Contains(mesh.ReadFile(trail), tag) })
		m.Stop()
	}

	var tags []string
	for line := range strings.Lines(mesh.ReadFile(trail)) {
		tags = append(tags, fromJSON[struct{ Tag string }](t, line).Tag)
	}
	if got := fmt.Sprint(tags); got != "[audit/1 audit/2 audit/3 audit/4]" {
		t.Errorf("the returner got %s", got)
	}
}

func TestAReturnerThatDoesNotExistIsNamedBeforeAnyEventIsDue(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	m := mesh.New(t, "event_return: mysql", "event_return_whitelist: [never]", "master_job_cache: redis")

	mesh.Eventually(t, "status to name both", func() bool {
		status := m.Run("status").Stdout
		return strings.Contains(status, "returner mysql fails") && strings.Contains(status, "returner redis fails")
	})
	m.AwaitLog("no returner of that name takes events")
}

func TestEventsThatTheCapTakesFromASlowReturnerAreOnRecord(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	var posted atomic.Bool
	released := make(chan struct{})
	release := sync.OnceFunc(func() { close(released) })
	hook := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		posted.Store(true)
		<-released
	}))
	defer hook.Close()
	defer release()
	m := mesh.New(t, "event_return: webhook", "webhook.url: "+hook.URL, "returner_timeout: 600",
		"history_max_bytes: 100000")
	m.Agent("web1")

	// The returner never fails: it takes its time over the first event.
	mesh.Eventually(t, "the first event", posted.Load)
	first := jidIn(t, m.Must("exec", "--show-jid", "web1", "test.echo", counted(60_000)))
	mesh.Eventually(t, "the cap to take a job", func() bool { return !inHistory(m, first) })
	m.Must("exec", "web1", "test.ping")
	release()
	awaitEvent(t, m, "brine/returner/gap", "event_return", "webhook")
}

func TestTheMasterJobCacheGetsEachReturn(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	cache := filepath.Join(t.TempDir(), "cache")
	m := mesh.New(t, "master_job_cache: rawfile_json", "rawfile_json.filename: "+cache)
	m.Agent("web1")
	jid := jidIn(t, m.Must("exec", "--show-jid", "web1", "test.echo", "cached"))

	type cached struct{ ID, JID, Fun, Return string }
	mesh.Eventually(t, "the return to be written", func() bool { return strings.Contains(mesh.ReadFile(cache), jid) })
	for line := range strings.Lines(mesh.ReadFile(cache)) {
		if strings.Contains(line, jid) && fromJSON[cached](t, line) != (cached{"web1", jid, "test.echo", "cached"}) {
			t.Errorf("the returner got %s", line)
		}
	}
}

func TestASitesOwnReturnerGetsEventsAndJobs(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	requireTool(t, "python3")
	dir := t.TempDir()
	trail := filepath.Join(dir, "trail")
	mesh.WriteFile(t, filepath.Join(dir, "audit.py"), fmt.Sprintf(`
def note(*words):
    with open(%q, "a") as file:
        file.write(" ".join(map(str, words)) + "\n")
def event_return(events):
    for event in events:
        note("event", event["tag"])
def save_load(jid, load, minions=None):
    note("load", jid, load["fun"])
def returner(ret):
    note("return", ret["jid"], ret["return"])
`, trail))
	m := mesh.New(t, patientLoading, fmt.Sprintf("returner_dirs: [%q]", dir), "master_job_cache: audit",
		"event_return: audit", "event_return_queue: 1000", "event_return_queue_max_seconds: 1")
	m.Agent("web1")

	jid := jidIn(t, m.Must("exec", "--show-jid", "web1", "test.echo", "noted"))
	for _, line := range []string{"event salt/job/%s/ret/web1", "load %s test.echo", "return %s noted"} {
		mesh.Eventually(t, line, func() bool { return strings.Contains(mesh.ReadFile(trail), fmt.Sprintf(line, jid)) })
	}
}

func TestADamagedJournalLetsNoJobStartTwice(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	damages := map[string]func(path string, data []byte) error{
		"cut":     func(path string, data []byte) error { return os.Truncate(path, int64(len(data)-3)) },
		"removed": func(path string, _ []byte) error { return errors.Join(os.Remove(path), os.Remove(path+".length")) },
	}

	for name, damage := range damages {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			m := mesh.New(t)
			agent, g := m.Agent("web1"), newGate(t)
			jid := startJob(t, m, "web1", "cmd.run", g.wait())
			g.awaitArrival()
			agent.Kill()

			path := filepath.Join(agent.DataDir, "journal")
			if err := damage(path, []byte(mesh.ReadFile(path))); err != nil {
				t.Fatal(err)
			}
			agent.Start()
			if result := awaitOutcome(t, m, jid, "web1", jobs.Returned); result.Retcode == 0 || g.arrivals() != 1 {
				t.Errorf("the job started %d times, and has retcode %d", g.arrivals(), result.Retcode)
			}
			m.Run("jobs", "show", jid).Expect(t, 0, "may have started here before")
			m.Run("exec", "web1", "cmd.run", "echo a new job").Expect(t, 0, "a new job")
		})
	}
}
