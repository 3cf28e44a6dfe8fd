package chaos

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/brinemesh/brine/e2e/internal/binary"
	"github.com/brinemesh/brine/e2e/internal/skew"
	"github.com/brinemesh/brine/internal/protocol/admin"
	"github.com/brinemesh/brine/internal/protocol/bus"
	"github.com/brinemesh/brine/internal/protocol/jobs"
	"github.com/brinemesh/brine/internal/protocol/trust"
)

const (
	clusterSize = 3
	agentCount  = 50
	// waitLimit bounds each wait for a condition. It allows for a crowded machine.
	waitLimit = 3 * time.Minute
	// agentVariable tells a job's command which agent runs it.
	agentVariable = "CHAOS_AGENT"
	// clocksCanBeSet is true where package skew has a clock.
	clocksCanBeSet = runtime.GOARCH == "amd64"
)

type mode string

const (
	embedded mode = "embedded"
	external mode = "external"
)

var modes = []mode{embedded, external}

// mesh is a running cluster with its agents.
type mesh struct {
	t     testing.TB
	mode  mode
	brine string
	dir   string
	logs  string
	net   *network
	// servers hold the store: the controllers themselves, or stock NATS servers.
	servers, controllers, agents []*process
	// controls and clients have the credentials of each controller in turn.
	controls []*bus.Control
	clients  []*jobs.Client
	// mayFail holds the agents on which a fault may make a job fail: a kill, a full disk or a clone.
	// cloned holds those whose clone may have taken returns with it.
	mayFail, cloned map[string]bool
}

// startMesh returns once the mesh is healthy. settings are added to each controller's.
func startMesh(t testing.TB, mode mode, agents int, settings string) *mesh {
	m := &mesh{
		t: t, mode: mode, net: newNetwork(t), brine: binary.Path(t), dir: t.TempDir(), logs: t.ArtifactDir(),
		mayFail: map[string]bool{}, cloned: map[string]bool{},
	}
	m.startControllers(settings)
	m.awaitHealth()

	for i := range agents {
		m.agents = append(m.agents, m.startAgent(i))
	}
	m.awaitHealth()
	return m
}

// startControllers gives the first controller a disk that can be filled, and the second a clock that can be set.
func (m *mesh) startControllers(settings string) {
	for i := range clusterSize {
		p := m.addProcess(fmt.Sprintf("controller%d", i+1))
		p.storeDir = filepath.Join(p.dataDir(), "store")
		m.controllers = append(m.controllers, p)
	}
	m.servers = m.controllers

	peersKey := "cluster_peers"
	if m.mode == external {
		m.servers, peersKey = nil, "bus_urls"
		for i := range clusterSize {
			m.servers = append(m.servers, m.addProcess(fmt.Sprintf("nats%d", i+1)))
		}
	}

	settings += fmt.Sprintf("%s: %s\ncluster_secret: %q\nauto_accept: true\n", peersKey, m.addresses(), string(trust.NewSecret()))
	for _, p := range m.controllers {
		roots := fmt.Sprintf("file_roots: {base: ['%s/salt']}\npillar_roots: {base: ['%[1]s/pillar']}\n", p.dir)
		m.configure(p, "controller", "master", fmt.Sprintf("%s%snode_name: %s\ninterface: %s\n", settings, roots, p.name, p.ip))
	}
	m.giveDisk(m.controllers[0])
	m.giveClock(m.controllers[1])

	if m.mode == external {
		m.startStockServers()
	}
	for _, p := range m.controllers {
		p.start()
	}
	for _, p := range m.controllers {
		m.connect(p)
	}
}

// startAgent gives one agent in ten a disk, one a clock, and one a twin.
func (m *mesh) startAgent(index int) *process {
	id := fmt.Sprintf("agent%02d", index+1)
	add := func(name string) *process {
		p := m.addProcess(name)
		p.env = []string{agentVariable + "=" + id}
		m.configure(p, "agent", "minion",
			fmt.Sprintf("id: %s\nmaster: %s\nmaster_type: distributed\nenable_fqdns_grains: false\n", id, m.addresses()))
		return p
	}

	p := add(id)
	switch index % 10 {
	case 0:
		m.giveDisk(p)
	case 1:
		m.giveClock(p)
	case 2:
		p.twin = add(id + "-clone")
	}
	p.start()
	return p
}

// addresses returns the servers' as a YAML list.
func (m *mesh) addresses() string {
	var addresses []string
	for _, server := range m.servers {
		addresses = append(addresses, server.ip)
	}
	return "[" + strings.Join(addresses, ", ") + "]"
}

func (m *mesh) giveDisk(p *process) {
	p.disk = mountDisk(m.t, p.dataDir())
	m.t.Cleanup(func() { p.stop(syscall.SIGKILL) }) // before its disk goes
}

func (m *mesh) giveClock(p *process) {
	if clocksCanBeSet {
		clock := skew.NewClock(m.t)
		p.clock, p.argv[0], p.env = &clock, skew.Binary(m.t), append(p.env, clock.Env())
	}
}

func (m *mesh) addProcess(name string) *process {
	p := &process{host: m.net.addHost(), t: m.t, name: name, dir: filepath.Join(m.dir, name), logPath: filepath.Join(m.logs, name+".log")}
	must(m.t, os.Mkdir(p.dir, 0o700))
	m.t.Cleanup(func() {
		p.stop(syscall.SIGKILL)
		if m.t.Failed() && slices.Contains(m.controllers, p) {
			m.t.Logf("the log of %s ends (-artifacts keeps all logs):\n%s", name, p.logTail())
		}
	})
	return p
}

func (m *mesh) configure(p *process, daemon, file, settings string) {
	settings += fmt.Sprintf("root_dir: %q\ndata_dir: /data\nlog_level: info\n", p.dir)
	must(m.t, os.WriteFile(filepath.Join(p.dir, file), []byte(settings), 0o600))
	p.argv = []string{m.brine, daemon, "-c", p.dir}
}

func (m *mesh) startStockServers() {
	program, err := natsServer()
	must(m.t, err)
	m.giveDisk(m.servers[0])

	for _, p := range m.servers {
		p.storeDir = p.dataDir()
		config, err := m.command(m.controllers[0], "controller", "nats-config", "--tls-dir", p.dir, "--store-dir", p.storeDir, p.ip)
		must(m.t, err)
		path := filepath.Join(p.dir, "nats.conf")
		must(m.t, os.WriteFile(path, config, 0o600))
		p.argv = []string{program, "-c", path}
		p.start()
	}
}

// command runs brine with a controller's settings, and returns its standard output.
func (m *mesh) command(controller *process, args ...string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(context.Background(), waitLimit)
	defer cancel()

	cmd := exec.CommandContext(ctx, m.brine, args...)
	cmd.Env = append(cleanEnvironment(controller.dir), "BRINE_CONFIG_DIR="+controller.dir)
	out, err := cmd.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		err = fmt.Errorf("brine %s: %w\n%s%s", strings.Join(args, " "), err, out, exit.Stderr)
	}
	return out, err
}

func (m *mesh) connect(controller *process) {
	m.await("the credentials of "+controller.name, func() error {
		credentials, err := bus.ReadCredentials(filepath.Join(controller.dataDir(), bus.CredentialsFile))
		if err != nil {
			return err
		}
		if len(credentials.Addresses) < clusterSize {
			return fmt.Errorf("they name only %v", credentials.Addresses)
		}

		control, err := credentials.Control(m.t.Context())
		if err == nil {
			m.t.Cleanup(control.Conn.Close)
			m.controls, m.clients = append(m.controls, control), append(m.clients, jobs.NewClient(control))
		}
		return err
	})
}

// eventually returns nil once check does, or its last error when waitLimit has run out.
func eventually(check func() error) error {
	for giveUp := time.Now().Add(waitLimit); ; time.Sleep(200 * time.Millisecond) {
		if err := check(); err == nil || time.Now().After(giveUp) {
			return err
		}
	}
}

func (m *mesh) await(what string, check func() error) {
	m.t.Helper()
	if err := eventually(check); err != nil {
		m.t.Fatalf("waited %v for %s: %v", waitLimit, what, err)
	}
}

// awaitHealth waits until every controller reports no problem, and every agent as up.
func (m *mesh) awaitHealth() (status admin.Status) {
	m.t.Helper()
	content := map[string]bool{}
	var noted []string
	m.await("a healthy mesh", func() (err error) {
		for _, control := range m.controls {
			status, err = admin.OpStatus.Call(m.t.Context(), control, struct{}{})
			if err != nil {
				return err
			}
			if len(status.Problems) > 0 || status.AgentsUp != len(m.agents) {
				clear(content)
				if !slices.Equal(status.Problems, noted) {
					noted = status.Problems
					m.note(fmt.Sprintf("the status has the problems %q", noted))
				}
				return fmt.Errorf("%s sees %d agents up, and the problems %q", status.From, status.AgentsUp, status.Problems)
			}
			content[status.From] = true
		}

		if len(content) < clusterSize {
			// A server prefers the controllers that are connected to it.
			return errors.Join(fmt.Errorf("only %v have answered", content), m.controls[0].Conn.ForceReconnect())
		}
		return nil
	})

	return status
}

func names(processes []*process) (all []string) {
	for _, p := range processes {
		all = append(all, p.name)
	}
	return all
}

func hostsOf(processes ...[]*process) (hosts []*host) {
	for _, p := range slices.Concat(processes...) {
		hosts = append(hosts, p.host)
	}
	return hosts
}

// note adds a line to the timeline that lies beside the daemons' logs.
func (m *mesh) note(text string) {
	file, err := os.OpenFile(filepath.Join(m.logs, "timeline.log"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err == nil {
		_, err = fmt.Fprintln(file, time.Now().Format("15:04:05.000"), text)
		err = errors.Join(err, file.Close())
	}
	if err != nil {
		m.t.Error(err)
	}
}
