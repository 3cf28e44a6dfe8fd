//go:build linux

package e2e

import (
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/brinemesh/brine/e2e/internal/mesh"
)

func awaitText(t *testing.T, path, text string) {
	t.Helper()
	mesh.Eventually(t, text+" in "+path, func() bool { return strings.Contains(mesh.ReadFile(path), text) })
}

func TestReturners(t *testing.T) {
	t.Parallel()
	posts, release := make(chan string, 8), make(chan struct{})
	hook := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body)
		posts <- string(body)
		select {
		case <-release:
		case <-request.Context().Done():
		}
		w.WriteHeader(http.StatusTeapot)
	}))
	t.Cleanup(hook.Close)
	loudFile, quietFile := filepath.Join(mesh.TempDir(t), "returns"), filepath.Join(mesh.TempDir(t), "returns")
	m := mesh.New(t, "ext_job_cache: rawfile_json")
	loud := m.Agent("loud", "rawfile_json.filename: "+loudFile, "webhook.url: "+hook.URL, "returner_timeout: 3600", "process_count_max: 1",
		"mine_return_job: true", "mine_functions: {test.ping: []}")
	quiet := m.Agent("quiet", "rawfile_json.filename: "+quietFile, "return: rawfile_json", "pub_ret: false", "cache_jobs: true")

	t.Run("a hook that hangs holds up no job", func(t *testing.T) {
		first := startJob(t, m, "loud", "cmd.run", "echo first", "--return", "webhook")
		if post := <-posts; !strings.Contains(post, `"return": "first"`) {
			t.Errorf("the hook got %s", post)
		}
		m.Must("exec", "loud", "cmd.run", "echo second", "--return", "webhook")
		awaitText(t, loudFile, `"return": "second"`)
		close(release)
		awaitEvent(t, m, "salt/minion/loud/returner/error", first, "HTTP 418")
	})
	t.Run("call waits for its returners", func(t *testing.T) {
		path := filepath.Join(mesh.TempDir(t), "called")
		result := loud.Run("call", "--local", "test.echo", "hi", "--return", "rawfile_json,nosuch", "--return_kwargs", "{filename: "+strconv.Quote(path)+"}")
		if !strings.Contains(mesh.ReadFile(path), `"return": "hi"`) || !strings.Contains(result.Stderr, "no such returner") || result.Exit != 1 {
			t.Errorf("got %v, and the file has %q", result, mesh.ReadFile(path))
		}
		if result := loud.Run("call", "--local", "test.ping", "--return_kwargs", "text"); !strings.Contains(result.Stderr, "must be a mapping") {
			t.Errorf("got %v", result)
		}
	})
	t.Run("pub_ret keeps the return on the agent", func(t *testing.T) {
		result := m.Run("exec", "quiet", "cmd.run", "echo $((6*7))x; exit 3", "--follow", "--show-jid")
		if result.Exit == 0 || !strings.Contains(result.Stdout, "pub_ret is off") || strings.Contains(result.Stdout+storedEvents(m, "*"), "42x") {
			t.Errorf("got %v", result)
		}

		awaitText(t, quietFile, `"return": "42x", "retcode": 3`)
		find := []string{"call", "--local", "saltutil.find_cached_job", jidIn(t, result.Stdout)}
		if cached := quiet.Run(find...).Stdout; !strings.Contains(cached, "42x") {
			t.Errorf("the cache has %s", cached)
		}

		quiet.Must("call", "--local", "saltutil.clear_job_cache", "hours=0")
		if cached := quiet.Run(find...).Stdout; !strings.Contains(cached, "not found") {
			t.Errorf("the cleared cache has %s", cached)
		}
	})
	t.Run("mine_return_job", func(t *testing.T) { awaitEvent(t, m, "salt/job/*/ret/loud", "mine.update") })
}

func TestReturnersOfStatesAndOfAController(t *testing.T) {
	t.Parallel()
	dir := mesh.TempDir(t)
	own, every, agents := filepath.Join(dir, "own"), filepath.Join(dir, "every"), filepath.Join(dir, "agents")
	mesh.WriteFile(t, filepath.Join(dir, "calls.sls"), `
keyed: {module.run: [test.echo: [one], returner: rawfile_json]}
named: {module.run: [name: test.echo, text: two, returner: rawfile_json]}`)
	m := mesh.New(t, "file_roots: {base: ["+dir+"]}", "rawfile_json.filename: "+every, "own.rawfile_json.filename: "+own, "schedule_returner: nosuch",
		"schedule: {boot: {function: test.arg, args: [scheduled], run_on_start: true, returner: rawfile_json, return_config: own}}")
	awaitText(t, own, `"args": ["scheduled"]`)
	awaitEvent(t, m, "salt/minion/*_master/returner/error", "nosuch")

	m.Agent("web", "rawfile_json.filename: "+agents, "ext_job_cache: rawfile_json", "startup_states: sls", "sls_list: [calls]")
	m.Must("run", "state.orchestrate", "calls")
	for _, path := range []string{agents, every} {
		awaitText(t, path, `"ret": "one", "fun": "test.echo"`)
		awaitText(t, path, `"ret": "two", "fun": "test.echo"`)
	}
	awaitText(t, agents, `"fun": "state.sls"`)
}

func TestBeacons(t *testing.T) {
	t.Parallel()
	pillars, watched := mesh.TempDir(t), mesh.TempDir(t)
	mesh.WriteFile(t, filepath.Join(pillars, "top.sls"), "base: {'*': [watch]}")
	mesh.WriteFile(t, filepath.Join(pillars, "watch.sls"), "{}")
	m := mesh.New(t, "pillar_roots: {base: ["+pillars+"]}")
	agent := m.Agent("web1", "loop_interval: 0.1", "beacons: {load: [averages: wrong]}")
	awaitEvent(t, m, "salt/minion/web1/beacon/error", "needs averages")

	mesh.WriteFile(t, filepath.Join(pillars, "watch.sls"), "beacons: {memusage: [percent: 0%, run_once: true]}")
	mesh.Eventually(t, "the pillar's beacon to fire", func() bool {
		m.Must("exec", "web1", "saltutil.refresh_pillar")
		return strings.Contains(storedEvents(m, "salt/beacon/web1/memusage/"), `"memusage":`)
	})
	if result := m.Run("exec", "web1", "beacons.delete", "memusage"); result.Exit == 0 || !strings.Contains(result.Stdout, "configured in pillar") {
		t.Errorf("got %v", result)
	}

	change := func(name string) {
		mesh.Eventually(t, "an event for "+name, func() bool {
			mesh.WriteFile(t, filepath.Join(watched, name), "")
			return strings.Contains(storedEvents(m, "salt/beacon/web1/inotify/"+watched), filepath.Join(watched, name))
		})
	}
	agent.Must("call", "beacons.add", "inotify", "[{files: {"+watched+": {mask: [close_write]}}}]")
	change("added")
	agent.Must("call", "beacons.save")
	m.Must("exec", "web1", "beacons.add", "unsaved", "[{beacon_module: memusage}, {percent: 200}]")
	agent.Restart()
	m.AwaitAgent("web1")
	change("saved")
	if listed := m.Must("exec", "web1", "beacons.list"); strings.Contains(listed, "unsaved") {
		t.Errorf("after a restart: %s", listed)
	}
}
