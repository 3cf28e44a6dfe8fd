//go:build unix

package cluster

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/brinemesh/brine/e2e/internal/binary"
	"github.com/brinemesh/brine/e2e/internal/mesh"
	"github.com/brinemesh/brine/internal/protocol/admin"
	"github.com/brinemesh/brine/internal/protocol/bus"
	"github.com/brinemesh/brine/internal/protocol/trust"
)

func TestMain(m *testing.M) {
	defer removeNATSServer()
	binary.LongMain(m)
}

// agentSettings name each connection in the log, and keep a refused agent from waiting long.
const agentSettings = "log_level: info\nacceptance_wait_time: 0.5"

func list(items ...string) string { return `["` + strings.Join(items, `", "`) + `"]` }

func newSecret() string { return string(trust.NewSecret()) }

// member is a controller with an embedded server that is part of a cluster.
type member struct {
	*mesh.Node
	route string
}

type cluster []member

// newCluster prepares controllers that each list them all, and does not start them.
func newCluster(t *testing.T, size int, secret string, settings ...string) (c cluster) {
	t.Helper()
	for range size {
		c = append(c, newMember(t, secret, settings...))
	}
	c.listPeers()
	return c
}

func newMember(t *testing.T, secret string, settings ...string) member {
	t.Helper()
	port := mesh.FreePort(t)
	node := mesh.NewController(t, append([]string{fmt.Sprintf("cluster_port: %d", port)}, settings...)...)
	setSecrets(t, node, secret)
	node.Name = "controller " + node.Address
	return member{node, mesh.Loopback(port)}
}

// setSecrets replaces a file of its own, since lists in several files are joined.
func setSecrets(t *testing.T, n *mesh.Node, secrets ...string) {
	t.Helper()
	mesh.WriteFile(t, filepath.Join(n.Dir, "master.d", "secret.conf"), "cluster_secret: "+list(secrets...)+"\n")
}

func (c cluster) listPeers() {
	var routes []string
	for _, m := range c {
		routes = append(routes, m.route)
	}
	for _, m := range c {
		m.Env = []string{"BRINE_CLUSTER_PEERS=" + list(routes...)}
	}
}

func (c cluster) start(t *testing.T) {
	t.Helper()
	for _, m := range c {
		m.Start()
	}
	c.awaitHealthy(t)
}

func (c cluster) awaitHealthy(t *testing.T) {
	t.Helper()
	for _, m := range c {
		m.AwaitLog("The controller is ready")
	}

	awaitHealthy(t, c[0].Node, len(c))
	// Each controller hears of the others in its own time, and only then can its commands move to them.
	for _, m := range c {
		mesh.Eventually(t, m.Name+" to know of the others", func() bool {
			credentials, _ := bus.ReadCredentials(m.AdminFile())
			return len(credentials.Addresses) >= len(c)
		})
	}
}

func (c cluster) addresses() (addresses []string) {
	for _, m := range c {
		addresses = append(addresses, m.Address)
	}
	return addresses
}

func statusOf(n *mesh.Node) (status admin.Status, result mesh.Result) {
	result = n.Run("status", "--out", "json")
	_ = json.Unmarshal([]byte(result.Stdout), &status) // a failed command leaves it empty
	return status, result
}

// awaitStatus shows the last answer if none is as wanted.
func awaitStatus(t *testing.T, n *mesh.Node, what string, wanted func(status admin.Status, exit int) bool) (status admin.Status) {
	t.Helper()
	var result mesh.Result
	reached := false
	defer func() {
		if !reached {
			t.Logf("the last status: %+v %s", status, result.Stderr)
		}
	}()

	mesh.Eventually(t, what, func() bool {
		status, result = statusOf(n)
		return wanted(status, result.Exit)
	})

	reached = true
	return status
}

func awaitHealthy(t *testing.T, n *mesh.Node, controllers int) admin.Status {
	t.Helper()
	return awaitStatus(t, n, "a healthy mesh", func(status admin.Status, exit int) bool {
		return exit == 0 && len(status.Controllers) == controllers
	})
}

func awaitProblem(t *testing.T, n *mesh.Node, text string) {
	t.Helper()
	awaitStatus(t, n, "the problem "+text, func(status admin.Status, exit int) bool {
		return exit == 1 && strings.Contains(strings.Join(status.Problems, "\n"), text)
	})
}

func expectReplicas(t *testing.T, status admin.Status, replicas int) {
	t.Helper()
	if len(status.Streams) == 0 {
		t.Error("the status names no stream")
	}

	for _, stream := range status.Streams {
		if stream.Replicas != replicas || stream.Current != replicas || stream.Leader == "" {
			t.Errorf("want %d current replicas and a leader, got %+v", replicas, stream)
		}
	}
}

// nameOf returns the name that a controller has given itself.
func nameOf(t *testing.T, n *mesh.Node) string {
	t.Helper()
	var identity struct{ Name string }
	if err := json.Unmarshal([]byte(mesh.ReadFile(filepath.Join(n.DataDir, "node.json"))), &identity); err != nil {
		t.Fatal(err)
	}
	return identity.Name
}

func wipe(t *testing.T, n *mesh.Node) {
	t.Helper()
	if err := os.RemoveAll(n.DataDir); err != nil {
		t.Fatal(err)
	}
}

// enrol starts an agent of a controller, and accepts its key there.
func enrol(t *testing.T, at *mesh.Node, id string, settings ...string) *mesh.Node {
	t.Helper()
	agent := at.NewAgent(id, append([]string{agentSettings}, settings...)...)
	agent.Start()
	accept(t, at, id)
	return agent
}

func accept(t *testing.T, at *mesh.Node, id string) {
	t.Helper()
	mesh.Eventually(t, "the key of "+id, func() bool { return strings.Contains(at.Run("key", "-l", "pre").Stdout, id) })
	at.Must("key", "-y", "-a", id)
	at.AwaitAgent(id)
}

// awaitLearned waits until an agent has saved some text about its mesh.
func awaitLearned(t *testing.T, agent *mesh.Node, texts ...string) {
	t.Helper()
	mesh.Eventually(t, fmt.Sprintf("%s to learn %.80q", agent.Name, texts), func() bool {
		known := mesh.ReadFile(filepath.Join(agent.DataDir, "mesh.json"))
		return !slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(known, text) })
	})
}

// gate is a command that notes each start, and ends once it is opened.
type gate struct {
	t   *testing.T
	dir string
}

func newGate(t *testing.T) gate {
	g := gate{t, mesh.TempDir(t)}
	t.Cleanup(g.open)
	return g
}

func (g gate) command() string {
	return fmt.Sprintf("cd %s && echo start >>starts && while [ -e starts -a ! -e open ]; do sleep 0.1; done; echo end >>ends; echo passed", g.dir)
}

func (g gate) open()       { mesh.WriteFile(g.t, filepath.Join(g.dir, "open"), "") }
func (g gate) awaitStart() { mesh.AwaitFile(g.t, filepath.Join(g.dir, "starts")) }
func (g gate) awaitEnd()   { mesh.AwaitFile(g.t, filepath.Join(g.dir, "ends")) }

func (g gate) expectStarts(want int) {
	g.t.Helper()
	if got := strings.Count(mesh.ReadFile(filepath.Join(g.dir, "starts")), "\n"); got != want {
		g.t.Errorf("the job started %d times, not %d", got, want)
	}
}

// submit starts a job, and returns its id.
func submit(n *mesh.Node, args ...string) string {
	words := strings.Fields(n.Must(append([]string{"exec", "--async"}, args...)...))
	return words[len(words)-1]
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}
