package e2e

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/brinemesh/brine/e2e/internal/mesh"
)

const (
	byHand     = "auto_accept: false"
	askOften   = "acceptance_wait_time: 0.5"
	notAllowed = "waiting for acceptance"
)

func expectKeys(t *testing.T, m *mesh.Mesh, group string, want ...string) {
	t.Helper()
	if got := fromJSON[map[string][]string](t, m.Must("key", "--out=json"))[group]; !slices.Equal(got, want) {
		t.Errorf("%s: got %q, want %q", group, got, want)
	}
}

func TestAnAgentSaysWhatItWaitsFor(t *testing.T) {
	t.Parallel()
	m := &mesh.Mesh{Node: mesh.NewController(t)}
	agent := m.NewAgent("web1", askOften, "start_event_grains: [kernel]")
	agent.Start()
	agent.AwaitLog("the controller is unreachable")
	m.Start()
	m.AwaitReady()
	awaitEvent(t, m, "salt/auth", `"act": "pend"`, `"id": "web1"`)
	agent.AwaitLog(notAllowed)
	agent.AwaitLog(fromJSON[map[string]map[string]string](t, m.Must("key", "-f", "web1", "--out=json"))["minions_pre"]["web1"])
	m.Run("exec", "web1", "test.ping").Expect(t, 2, "No minions matched")
	m.Run("key", "-a", "web1").Expect(t, 1, "nothing was changed")

	m.Must("key", "-ya", "web1")
	m.AwaitAgent("web1")
	awaitEvent(t, m, "salt/key", `"act": "accept"`, `"id": "web1"`)
	awaitEvent(t, m, "salt/auth", `"act": "accept"`, `"id": "web1"`)
	awaitEvent(t, m, "salt/minion/web1/start", `"kernel"`)
	awaitEvent(t, m, "salt/presence/change", `"new": ["web1"]`)
	agent.Kill()
	awaitEvent(t, m, "salt/presence/change", `"lost": ["web1"]`)
}

func TestJoinTokens(t *testing.T) {
	t.Parallel()
	m := mesh.New(t, byHand)
	join := func(id, token string) *mesh.Node {
		agent := mesh.NewAgent(t, id)
		agent.Env = []string{"BRINE_JOIN=" + token}
		agent.Start()
		return agent
	}
	expired, revoked, webOnly := m.Must("token", "--ttl", "1ms"), m.Must("token"), m.Must("token", "--ids", "web*")
	m.Must("token", "--revoke", revoked)
	join("late", expired).AwaitLog("The join token expired")
	join("revoked", revoked).AwaitLog(notAllowed)
	join("db1", webOnly).AwaitLog(notAllowed)
	web := join("web1", webOnly)
	m.AwaitAgent("web1")
	expectKeys(t, m, "minions", "web1")
	expectKeys(t, m, "minions_pre", "db1", "late", "revoked")
	if env := m.Must("exec", "web1", "cmd.run", "env"); strings.Contains(env, webOnly) {
		t.Error("a job inherits the token")
	}

	web.Env = nil
	web.Restart()
	m.AwaitAgent("web1")
}

func TestAutosignFile(t *testing.T) {
	t.Parallel()
	m := mesh.New(t, byHand, "autosign_file: autosign")
	mesh.WriteFile(t, filepath.Join(m.Dir, "autosign"), "# comment\nweb?\n")
	m.Agent("web1")
	other := m.NewAgent("xweb1")
	other.Start()
	other.AwaitLog(notAllowed)
	expectKeys(t, m, "minions", "web1")
}

func TestAnAgentTrustsOnlyItsOwnMesh(t *testing.T) {
	t.Parallel()
	m, other := mesh.New(t), mesh.New(t)
	pin := regexp.MustCompile(`(\w\w:)+\w\w`).FindString(m.Must("key", "-F"))
	m.Agent("pinned", "brine_finger: '"+pin+"'")
	misled := other.NewAgent("misled", "brine_finger: '"+pin+"'")
	misled.Start()
	misled.AwaitLog("If the mesh has really changed")

	moved := m.Agent("moved")
	moved.Set("master: " + other.Address)
	moved.Restart()
	moved.AwaitLog("If the mesh has really changed")
	expectKeys(t, other, "minions")
}

func TestASecondKeyForAnIDIsDenied(t *testing.T) {
	t.Parallel()
	m := mesh.New(t)
	m.Agent("web1", "grains: {which: first}")
	second := m.NewAgent("web1", askOften, "grains: {which: second}")
	second.Start()
	second.AwaitLog(notAllowed)
	expectKeys(t, m, "minions_denied", "web1")
	awaitEvent(t, m, "salt/auth", `"act": "denied"`)
	m.Run("exec", "web1", "grains.get", "which").Expect(t, 0, "first")

	m.Must("key", "-ya", "web1", "--include-denied")
	mesh.Eventually(t, "the second machine to answer", func() bool {
		return strings.Contains(m.Run("exec", "web1", "grains.get", "which").Stdout, "second")
	})
}

func TestACloneIsRefusedAndARestartIsNot(t *testing.T) {
	t.Parallel()
	m := mesh.New(t)
	first := m.Agent("web1", "grains: {which: first}")
	first.Kill()
	first.Start()
	m.AwaitAgent("web1")
	if strings.Contains(first.Log()+m.Log(), "clone") {
		t.Error("a restart was taken for a clone")
	}

	clone := m.NewAgent("web1", askOften, "grains: {which: copy}")
	mesh.WriteFile(t, filepath.Join(clone.DataDir, "agent.key"), mesh.ReadFile(filepath.Join(first.DataDir, "agent.key")))
	clone.Start()
	clone.AwaitLog("this is a clone")
	awaitEvent(t, m, "brine/agent/web1/clone")
	for range 5 {
		m.Run("exec", "web1", "grains.get", "which").Expect(t, 0, "first")
	}
	first.Stop()
	mesh.Eventually(t, "the copy to take over", func() bool {
		return strings.Contains(m.Run("exec", "web1", "grains.get", "which").Stdout, "copy")
	})
}
