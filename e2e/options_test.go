//go:build unix

package e2e

import (
	"fmt"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/brinemesh/brine/e2e/internal/mesh"
)

// rootsWith returns a roots setting whose one folder holds files, given as names and texts in turn.
func rootsWith(t *testing.T, key string, files ...string) (setting, dir string) {
	t.Helper()
	dir = mesh.TempDir(t)
	for i := 0; i < len(files); i += 2 {
		mesh.WriteFile(t, filepath.Join(dir, files[i]), files[i+1])
	}
	return fmt.Sprintf("%s: {base: [%q]}", key, dir), dir
}

func TestAgentOptions(t *testing.T) {
	t.Parallel()
	roots := func(owner string) []string {
		files, _ := rootsWith(t, "file_roots", "owner", owner)
		pillar, _ := rootsWith(t, "pillar_roots", "top.sls", "base: {'*': [p]}", "p.sls", "owner: "+owner)
		return []string{files, pillar}
	}
	m := mesh.New(t, roots("controller")...)
	reaction := filepath.Join(mesh.TempDir(t), "relay.sls")
	mesh.WriteFile(t, reaction, "relay: {caller.event.send: [args: [tag: {{ ('heard/' ~ tag)|json }}, data: {{ data|json }}]]}")
	web := m.Agent("web", append(roots("agent"), "file_client: local", "use_master_when_local: true", "ping_interval: 0.01",
		"disable_modules: [cmdmod, file]", fmt.Sprintf("reactor: ['own/*': %q, '__master_*': %[1]q]", reaction))...)
	m.Agent("db", "enable_legacy_startup_events: false", "whitelist_modules: [test, sys]")

	t.Run("use_master_when_local", func(t *testing.T) {
		m.Run("exec", "web", "cp.get_file_str", "salt://owner").Expect(t, 0, "agent")
		m.Run("exec", "web", "pillar.get", "owner").Expect(t, 0, "controller")
		web.Must("call", "event.send", "from/call")
		awaitEvent(t, m, "from/call", "web")
		alone := mesh.NewAgent(t, "alone", "file_client: local", "master: null")
		alone.Start()
		alone.AwaitLog("without use_master_when_local: the agent connects to no controller")
	})
	t.Run("start and ping events", func(t *testing.T) {
		awaitEvent(t, m, "minion_ping", `"web"`, `"ping"`)
		awaitEvent(t, m, "minion_start", "Minion web started")
		awaitEvent(t, m, "salt/minion/db/start", "Minion db started")
		if events := storedEvents(m, "minion_*"); strings.Contains(events, `"db"`) {
			t.Errorf("db has sent:\n%s", events)
		}
	})
	t.Run("local events", func(t *testing.T) {
		m.Must("exec", "web", "event.fire", "{word: hello}", "own/one")
		awaitEvent(t, m, "heard/own/one", "hello")
		awaitEvent(t, m, "heard/__master_connected", m.Address)
		if events := storedEvents(m, "own/*"); strings.Contains(events, "hello") {
			t.Errorf("the controller got:\n%s", events)
		}
		web.Run("call", "event.fire", "{}", "own/two").Expect(t, 1, "only in a job of the agent's daemon")
	})
	t.Run("modules that are ruled out", func(t *testing.T) {
		target := filepath.Join(mesh.TempDir(t), "made")
		m.Run("exec", "web", "cmd.run", "echo x >"+target).Expect(t, 1, "'cmd.run' is not available", "disable_modules")
		m.Run("exec", "web", "test.cross_test", "cmd.run", "[id]").Expect(t, 1, "disable_modules")
		m.Run("exec", "web", "state.single", "file.managed", target, "contents=x").Expect(t, 1, "disable_modules")
		if mesh.ReadFile(target) != "" {
			t.Error("the file was written")
		}

		m.Run("exec", "db", "grains.items").Expect(t, 1, "whitelist_modules")
		if listed := m.Must("exec", "db", "sys.list_modules", "--out=txt"); listed != "db: ['sys', 'test']" {
			t.Errorf("db lists %s", listed)
		}
	})
	t.Run("SIGUSR1", func(t *testing.T) {
		for node, frame := range map[*mesh.Node]string{m.Node: "brine/controller.Run(", web: "brine/agent.Run("} {
			node.Daemon.Signal(syscall.SIGUSR1)
			node.AwaitLog(frame)
		}
		m.Must("exec", "web", "test.ping")
	})
}
