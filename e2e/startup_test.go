package e2e

import (
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/brinemesh/brine/e2e/internal/mesh"
)

func TestABusyPortIsNamed(t *testing.T) {
	t.Parallel()
	controller := mesh.NewController(t)
	listener, err := net.Listen("tcp", controller.Address)
	if err != nil {
		t.Fatal(err)
	}

	controller.Run("controller").Expect(t, 1, controller.Address, "address already in use")
	listener.Close()
	controller.Start()
	controller.AwaitReady()
}

func TestABadSettingStopsTheStart(t *testing.T) {
	t.Parallel()
	mesh.NewController(t, "timeout: 5\nret_port: [1]").Run("controller").Expect(t, 1, "001.conf:2", "ret_port")
	mesh.NewAgent(t, "web1", "process_count_max: lots").Run("agent").Expect(t, 1, "001.conf:1", "process_count_max")
	mesh.NewAgent(t, "web1", "master_finger: 'ba:30:65:2a'").Run("agent").Expect(t, 1, "master_finger", "brine_finger")
	mesh.NewAgent(t, "../web1").Run("agent").Expect(t, 1, "minion:1", "slash")
	mesh.NewAgent(t, "web1").Run("agent", "--join", "brine1.cut").Expect(t, 1, "not a whole join token")
	mesh.NewController(t).Run("exec", "*", "test.ping").Expect(t, 1, "no controller has started")
}

func TestASecondDaemonLeavesTheFirstAlone(t *testing.T) {
	t.Parallel()
	m := mesh.New(t, "pidfile: brine.pid")
	agent := m.Agent("web1", "pidfile: brine.pid", "log_file: brine.log", "log_level_logfile: info")
	for command, node := range map[string]*mesh.Node{"controller": m.Node, "agent": agent} {
		node.Run(command).Expect(t, 1, node.DataDir, "another brine is using it")
		if pid := mesh.ReadFile(filepath.Join(node.Dir, "brine.pid")); pid != strconv.Itoa(node.Daemon.PID())+"\n" {
			t.Errorf("the pidfile of the %s holds %q", command, pid)
		}
	}

	m.Must("exec", "web1", "test.ping")
	agent.Stop()
	if _, err := os.Stat(filepath.Join(agent.Dir, "brine.pid")); !os.IsNotExist(err) {
		t.Errorf("the pidfile outlasts the agent: %v", err)
	}
	if log := mesh.ReadFile(filepath.Join(agent.Dir, "brine.log")); !strings.Contains(log, "job started") || strings.Contains(agent.Log(), "job started") {
		t.Errorf("log_file holds %q, and standard error %q", log, agent.Log())
	}
}
