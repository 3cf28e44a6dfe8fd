//go:build unix

package e2e

import (
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/brinemesh/brine/e2e/internal/mesh"
)

func meshFingerprint(t *testing.T, m *mesh.Mesh) string {
	t.Helper()
	return fromJSON[map[string]map[string]string](t, m.Must("key", "-F", "--out=json"))["local"]["master.pub"]
}

func TestFirstUseIsLoggedAndRefusedBesideSaltsPin(t *testing.T) {
	t.Parallel()
	m := mesh.New(t)
	fingerprint := meshFingerprint(t, m)
	pin := func(n *mesh.Node, path string) { mesh.WriteFile(t, filepath.Join(n.Dir, path), "a key") }
	const usualPin = "etc/salt/pki/minion/minion_master.pub"

	// An agent that already trusts its mesh goes on.
	first := m.Agent("first")
	first.AwaitLog("trusting the CA key")
	first.AwaitLog("fingerprint=" + fingerprint)
	pin(first, usualPin)
	first.Set("master_finger: 'aa:bb'")
	first.Restart()
	m.AwaitAgent("first")
	if checked := first.Must("check"); strings.Contains(checked, "pins a Salt master") {
		t.Errorf("an agent that knows its mesh is warned: %s", checked)
	}

	byFile := m.NewAgent("by-file")
	pin(byFile, usualPin)
	byFile.Run("agent").Expect(t, 1, "minion_master.pub", "brine token", "brine_finger")
	byFile.Run("call", "test.ping").Expect(t, 1, "minion_master.pub", "brine_finger")
	byFile.Run("check").Expect(t, 0, "minion_master.pub", "brine token")
	byFile.Run("call", "--local", "test.ping").Expect(t, 0, "True")
	byFile.Set("brine_finger: '" + fingerprint + "'")
	byFile.Start()
	m.AwaitAgent("by-file")

	bySetting := m.NewAgent("by-setting", "master_finger: 'aa:bb'")
	bySetting.Run("agent").Expect(t, 1, "master_finger", "brine token")
	bySetting.Start("--join", strings.TrimSpace(m.Must("token")))
	m.AwaitAgent("by-setting")

	moved := m.NewAgent("moved", "pki_dir: /keys")
	pin(moved, "keys/minion_master.pub")
	moved.Run("agent").Expect(t, 1, "keys/minion_master.pub")

	proxy := m.NewAgent("unused")
	mesh.WriteFile(t, filepath.Join(proxy.Dir, "proxy"), "master: "+m.Address+"\nroot_dir: "+proxy.Dir+"\n")
	pin(proxy, "etc/salt/pki/proxy/switch1/minion_master.pub")
	proxy.Run("proxy", "--proxyid", "switch1").Expect(t, 1, "switch1/minion_master.pub")

	site := mesh.New(t, "syndic_master: "+m.Address, "syndic_id: paris")
	pin(site.Node, "etc/salt/pki/minion/syndic_master.pub")
	site.Run("syndic").Expect(t, 1, "syndic_master.pub", "brine_finger, in the master file")
}

var advisedCommand = regexp.MustCompile("`brine (key -[ad] [^`]+)`")

// lastAdvice returns the arguments of the last command about a key that a text advises.
func lastAdvice(t *testing.T, text string) []string {
	t.Helper()
	found := advisedCommand.FindAllStringSubmatch(text, -1)
	if found == nil {
		t.Fatalf("there is no advice in %q", text)
	}
	return append(strings.Fields(found[len(found)-1][1]), "-y")
}

func TestTheAdviceForARebuiltMachineWorks(t *testing.T) {
	t.Parallel()
	m := mesh.New(t, "auto_accept: false")
	var agent *mesh.Node
	rebuild := func() {
		if agent != nil {
			agent.Stop()
		}
		agent = m.NewAgent("web1", "acceptance_wait_time: 0.2")
		agent.Start()
		agent.AwaitLog(notAllowed)
	}
	follow := func(advice string) {
		t.Helper()
		m.Run(lastAdvice(t, advice)...).Expect(t, 0, "web1 accepted")
		m.AwaitAgent("web1")
	}

	// The first key is still pending, so that two claim the id.
	rebuild()
	rebuild()
	m.Run("key", "-ya", "web1", "--include-denied").Expect(t, 1, "two keys claim this id")
	follow(agent.Log())

	rebuild()
	status := m.Run("status")
	status.Expect(t, 0, "healthy", "denied")
	follow(status.Stdout)
	if after := m.Must("status"); strings.Contains(after, "denied") {
		t.Errorf("the status still says %s", after)
	}

	rebuild()
	refusal := m.Run("key", "-ya", "web1")
	refusal.Expect(t, 1, "denied")
	follow(refusal.Stderr)

	// A stranger's key is dropped, and the accepted one stays.
	stranger := m.NewAgent("web1")
	stranger.Start()
	stranger.AwaitLog(notAllowed)
	stranger.Stop()
	drop := lastAdvice(t, m.Must("status"))
	drop[1] = "-d"
	m.Must(drop...)
	m.Run("exec", "web1", "test.ping").Expect(t, 0, "True")

	m.Must("key", "-yr", "web1", "--include-accepted")
	rebuild()
	accept := lastAdvice(t, agent.Log())
	m.Must(lastAdvice(t, m.Run(accept...).Stderr)...)
	mesh.Eventually(t, "the key to be accepted", func() bool { return m.Run(accept...).Exit == 0 })
	m.AwaitAgent("web1")
}
