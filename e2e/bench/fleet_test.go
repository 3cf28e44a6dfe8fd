package bench

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/brinemesh/brine/agent"
	"github.com/brinemesh/brine/e2e/internal/mesh"
	"github.com/brinemesh/brine/internal/protocol/trust"
)

// enrolling is how many agents of one process wait for their first admission at a time.
const enrolling = 32

func agentID(number int) string { return fmt.Sprintf("agent%05d", number) }

// runAgents takes a settings folder, a share, and the controllers' addresses.
// Each agent has its own key, connection, journal and outbox.
func runAgents(args []string) error {
	dir, addresses := args[0], args[2:]
	own, err := parseShare(args[1])
	if err != nil {
		return err
	}

	turns, failed := make(chan struct{}, enrolling), make(chan error)
	for number := own.first; number < own.first+own.count; number++ {
		select {
		case turns <- struct{}{}:
		case err := <-failed:
			return err
		}

		id := agentID(number)
		config := agent.Config{
			Dir: dir,
			Settings: map[string]string{
				"id": id, "master": addresses[number%len(addresses)],
				"root_dir": filepath.Join(dir, id), "data_dir": filepath.Join(dir, id, "data"),
			},
			Admitted: func() {
				<-turns
				fmt.Print(joined)
			},
		}
		go func() { failed <- fmt.Errorf("%s has ended: %w", id, agent.Run(context.Background(), config)) }()
	}

	return <-failed
}

// fleet is controllers that are processes of the real binary, and agents that share processes.
type fleet struct {
	// Node is the first controller, where commands are given.
	*mesh.Node
	b           *testing.B
	controllers []*mesh.Node
	// machines holds the settings of all agents, and their folders.
	machines *mesh.Node
	hosts    []*mesh.Process
	size     int
}

// newFleet starts the controllers, with these settings, and no agent.
func newFleet(b *testing.B, controllers int, settings ...string) *fleet {
	b.Helper()
	// A reserve for each agent would fill this machine's disk, and plays no part until that is full.
	f := &fleet{b: b, machines: mesh.NewAgent(b, "agents", "outbox_reserve_bytes: 0", "log_level: error")}
	var routes []string
	for range controllers {
		c := mesh.NewController(b, append([]string{"auto_accept: true"}, settings...)...)
		if port := mesh.FreePort(b); controllers > 1 {
			c.Set(fmt.Sprint("cluster_port: ", port))
			routes = append(routes, mesh.Loopback(port))
		}
		f.controllers = append(f.controllers, c)
	}

	secret := trust.NewSecret()
	for _, c := range f.controllers {
		if controllers > 1 {
			c.Set(fmt.Sprintf("cluster_secret: %q\ncluster_peers: [%s]", secret, strings.Join(routes, ", ")))
		}
		c.Start()
	}

	for _, c := range f.controllers {
		c.AwaitReady()
	}

	f.Node = f.controllers[0]
	return f
}

// grow enrols agents until there are size of them.
func (f *fleet) grow(size int) {
	f.b.Helper()
	for _, part := range sharesOf(f.size, size) {
		args := []string{f.machines.Dir, part.String()}
		for _, c := range f.controllers {
			args = append(args, c.Address)
		}
		f.hosts = append(f.hosts, play(f.b, f.machines, "agents", args...))
	}

	f.size = size
	awaitJoined(f.b, f.hosts, size)
}

// expectAll ends the benchmark unless a command succeeded, and printed a text once for each agent.
func (f *fleet) expectAll(result mesh.Result, text string) {
	f.b.Helper()
	if count := strings.Count(result.Stdout, text); result.Exit != 0 || count != f.size {
		f.b.Fatalf("%d of %d agents gave %q: %v", count, f.size, text, result)
	}
}

// ping runs the whole command, which prints returns only once they are stored.
func (f *fleet) ping() { f.expectAll(f.Run("exec", "*", "test.ping"), "True") }

// peakMiB returns the peak memory of the controller that has taken most.
func (f *fleet) peakMiB() (most float64) {
	for _, c := range f.controllers {
		most = max(most, peakMiB(f.b, c.Daemon))
	}
	return most
}

func (f *fleet) stop() {
	for _, host := range f.hosts {
		host.Kill()
	}
	for _, c := range f.controllers {
		c.Kill()
	}
}
