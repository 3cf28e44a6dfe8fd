//go:build unix

package cluster

import (
	"fmt"
	"net"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/brinemesh/brine/e2e/internal/binary"
	"github.com/brinemesh/brine/e2e/internal/mesh"
	"github.com/brinemesh/brine/e2e/internal/sandbox"
	"github.com/brinemesh/brine/internal/host/testenv"
)

// requireAddress skips the test on a machine whose loopback lacks an address.
func requireAddress(t *testing.T, host string) {
	t.Helper()
	listener, err := net.Listen("tcp", net.JoinHostPort(host, "0"))
	if err != nil {
		testenv.Missing(t, err.Error())
	}
	listener.Close()
}

// connections returns the addresses that an agent has connected to, in order.
func connections(agent *mesh.Node) (addresses []string) {
	for _, match := range regexp.MustCompile(`connected address=(\S+)`).FindAllStringSubmatch(agent.Log(), -1) {
		addresses = append(addresses, match[1])
	}
	return addresses
}

func awaitConnection(t *testing.T, agent *mesh.Node, wanted func(address string) bool) {
	t.Helper()
	mesh.Eventually(t, agent.Name+" to move", func() bool {
		all := connections(agent)
		return len(all) > 0 && wanted(all[len(all)-1])
	})
}

func TestAgentsChooseAndChangeControllers(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 3, newSecret(), "auto_accept: true")
	c.start(t)
	first, dead := c[0].Address, mesh.Loopback(mesh.FreePort(t))
	start := func(id string, masters []string, settings ...string) *mesh.Node {
		agent := mesh.NewAgent(t, id, append(settings, agentSettings, "master: "+list(masters...))...)
		agent.Start()
		c[1].AwaitAgent(id)
		return agent
	}
	expectFirst := func(agent *mesh.Node, want string) {
		t.Helper()
		if got := connections(agent)[0]; got != want {
			t.Errorf("%s connected to %s, not %s", agent.Name, got, want)
		}
	}
	plain := start("plain", []string{dead, first}, "master_alive_interval: 0.5", "master_tries: 1", "random_startup_delay: 0.2")
	stays := start("stays", c.addresses(), "master_type: failover", "master_alive_interval: 0.5", "retry_dns: 0")
	returns := start("returns", c.addresses(), "master_type: failover", "master_alive_interval: 0.5", "master_failback: true", "master_failback_interval: 0.5")
	for _, agent := range []*mesh.Node{plain, stays, returns} {
		expectFirst(agent, first)
	}
	spread := map[string]bool{}
	for i := range 3 {
		agent := start("spread"+strconv.Itoa(i), c.addresses(), "master_type: distributed")
		spread[connections(agent)[0]] = true
		agent.Stop()
	}
	if len(spread) < 2 {
		t.Errorf("distributed agents all chose %v", spread)
	}

	t.Log("the first controller freezes, and its connections stay open")
	awaitLearned(t, plain, c.addresses()...)
	c[0].Daemon.Signal(syscall.SIGSTOP)
	for _, agent := range []*mesh.Node{plain, stays, returns} {
		awaitConnection(t, agent, func(address string) bool { return address != first })
		c[0].AwaitAgent(agent.Name)
	}
	c[0].Daemon.Signal(syscall.SIGCONT)
	awaitConnection(t, returns, func(address string) bool { return address == first })
	c[1].AwaitAgent("returns")
	c[1].AwaitAgent("stays")
	if all := connections(stays); all[len(all)-1] == first {
		t.Errorf("an agent without master_failback went back: %v", all)
	}
}

func TestAgentAddressForms(t *testing.T) {
	t.Parallel()
	requireAddress(t, "127.0.0.77")
	m := mesh.New(t)
	_, port, _ := net.SplitHostPort(m.Address)
	m.Agent("port", "master: 127.0.0.1", "master_port: "+port)
	m.Agent("source", "source_address: 127.0.0.77")
	m.Agent("device", "source_interface_name: "+loopbackName(t), "source_address: 127.0.0.77")
	agents := must(m.Admin().Conn.Request("brine.api.agents.list", nil, mesh.WaitLimit))
	if got := strings.Count(string(agents.Data), `"127.0.0.77"`); got != 1 {
		t.Errorf("want one agent to come from 127.0.0.77, since the interface overrides the address: %s", agents.Data)
	}
	lost := m.NewAgent("lost", "source_interface_name: nosuch0")
	lost.Start()
	lost.AwaitLog("source_interface_name nosuch0")

	m.NewAgent("bad", "master: 127.0.0.1:port").Run("agent").Expect(t, 1, "is not an address")
	mesh.NewAgent(t, "tired", "master_tries: 2").Run("agent").Expect(t, 1, "unreachable", "master_tries is 2")
	alone := m.NewAgent("alone", "master_type: disable")
	alone.Start()
	alone.AwaitLog("connects to no controller")
	alone.Run("call", "test.echo", "hello").Expect(t, 0, "hello")
	alone.Stop()
	if keys := m.Must("key"); strings.Contains(keys, "alone") {
		t.Errorf("an agent with master_type disable has connected:\n%s", keys)
	}

	t.Log("master_tries does not end an agent that has been connected")
	patient := m.Agent("patient", "master_tries: 1")
	m.Stop()
	patient.AwaitLog("unreachable")
	m.Start()
	m.AwaitAgent("patient")
}

func loopbackName(t *testing.T) string {
	t.Helper()
	for _, device := range must(net.Interfaces()) {
		if device.Flags&net.FlagLoopback != 0 {
			return device.Name
		}
	}
	t.Fatal("there is no loopback interface")
	return ""
}

// The sandbox has its own /etc/hosts and no network but loopback, so no real resolver is asked.
func TestAgentLooksNamesUpAgain(t *testing.T) {
	t.Parallel()
	box := sandbox.New(t, binary.Path(t))
	box.WriteFile("/etc/nsswitch.conf", "hosts: files\n")
	box.WriteFile("/etc/resolv.conf", "nameserver 127.0.0.1\n")
	point := func(ip string) { box.WriteFile("/etc/hosts", "127.0.0.1 localhost\n"+ip+"\n") }
	agent := func(id, settings string) []string {
		box.WriteFile("/play/"+id+"/minion", fmt.Sprintf("id: %s\nenable_fqdns_grains: false\nenable_gpu_grains: false\n%s\n", id, settings))
		return []string{"brine", "agent", "-c", "/play/" + id}
	}
	awaitLog := func(text string) {
		mesh.Eventually(t, text, func() bool { return strings.Contains(box.Log(), text) })
	}
	awaitAgent := func(id string) {
		mesh.Eventually(t, id+" to answer", func() bool { return box.Run("brine exec -L "+id+" test.ping").Exit == 0 })
	}
	point("")
	if result := box.Run(strings.Join(agent("hasty", "master: hub.test\nretry_dns: 0"), " ")); result.Exit != 1 || !strings.Contains(result.Stderr, "retry_dns is 0") {
		t.Errorf("with retry_dns 0: %+v", result)
	}
	box.Start(agent("web", "master: hub.test\nretry_dns: 0.5")...)
	box.Start(agent("db", "master: [gone.test, hub.test]\nmaster_type: failover\nretry_dns: 0")...)
	awaitLog("(hub.test:4222: lookup hub.test")
	awaitLog("lookup gone.test")
	controller := box.Start("brine", "controller", "--auto-accept", "--interface", "127.0.0.2")
	point("127.0.0.2 hub.test")
	awaitAgent("web")
	awaitAgent("db")

	t.Log("the controller moves to IPv6, and the name follows it")
	box.Run(fmt.Sprintf("kill %d; while kill -0 %[1]d; do sleep 0.05; done", controller))
	point("::1 hub.test")
	box.Start("brine", "controller", "--auto-accept", "--interface", "::1")
	awaitAgent("web")
	for id, master := range map[string]string{"bare": "::1", "brackets": "[::1]", "port": "[::1]:4222"} {
		box.Start(agent(id, fmt.Sprintf("master: %q\nipv6: true", master))...)
		awaitAgent(id)
	}
}
