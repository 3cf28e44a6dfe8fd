// Package mesh runs real controllers, agents and commands for a test, on
// loopback and in temporary folders. It needs no privileges.
//
// Every process ends with its test. A test that fails shows the daemons' logs.
package mesh

import (
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/brinemesh/brine/internal/protocol/bus"
)

// WaitLimit bounds every wait. It is generous, because tests share loaded machines.
const WaitLimit = 90 * time.Second

// Mesh is one controller that accepts every key. Its commands are the controller's.
type Mesh struct {
	*Node
}

// New starts a controller, and waits until it takes jobs. Each setting is a line or more of YAML.
func New(t testing.TB, settings ...string) *Mesh {
	t.Helper()
	m := &Mesh{NewController(t, append([]string{"auto_accept: true"}, settings...)...)}
	m.Start()
	m.AwaitReady()
	return m
}

// Agent starts an agent, and waits until it answers.
func (m *Mesh) Agent(id string, settings ...string) *Node {
	m.t.Helper()
	agent := m.NewAgent(id, settings...)
	agent.Start()
	m.AwaitAgent(id)
	return agent
}

// NewController prepares a controller on a free port, and does not start it.
func NewController(t testing.TB, settings ...string) *Node {
	t.Helper()
	port := FreePort(t)
	base := fmt.Sprintf("interface: 127.0.0.1\nret_port: %d\n", port)
	n := newNode(t, "controller", "controller", "master", base, settings)
	n.Address = Loopback(port)
	return n
}

// NewAgent prepares an agent that knows of no controller unless the settings name one, and does not start it.
func NewAgent(t testing.TB, id string, settings ...string) *Node {
	t.Helper()
	// Naming a master on a closed port keeps a test from looking up the default, "salt".
	base := fmt.Sprintf("id: %q\nmaster: %s\nenable_fqdns_grains: false\nenable_gpu_grains: false\n", id,
		Loopback(FreePort(t)))
	return newNode(t, id, "agent", "minion", base, settings)
}

// NewAgent prepares an agent of this controller, and does not start it.
func (n *Node) NewAgent(id string, settings ...string) *Node {
	n.t.Helper()
	return NewAgent(n.t, id, append([]string{"master: " + n.Address}, settings...)...)
}

// AwaitReady waits until this controller takes requests.
func (n *Node) AwaitReady() {
	n.t.Helper()
	Eventually(n.t, n.Name+" to take requests", func() bool {
		n.mustBeRunning()
		return n.Run("key").Exit == 0
	})
}

// AwaitAgent waits until an agent answers a job from this controller.
func (n *Node) AwaitAgent(id string) {
	n.t.Helper()
	Eventually(n.t, id+" to answer", func() bool { return n.Run("exec", "-L", id, "test.ping").Exit == 0 })
}

// Connect connects to a mesh as whoever the credentials name, until the test ends.
func Connect(t testing.TB, credentialsFile string) *bus.Control {
	t.Helper()
	credentials, err := bus.ReadCredentials(credentialsFile)
	if err != nil {
		t.Fatal(err)
	}

	control, err := credentials.Control(t.Context())
	if err != nil {
		t.Fatal(err)
	}

	t.Cleanup(control.Conn.Close)
	return control
}

// Admin connects to this controller's mesh as its admin, until the test ends.
func (n *Node) Admin() *bus.Control {
	n.t.Helper()
	return Connect(n.t, n.AdminFile())
}

// AdminFile returns the path of the credentials that this controller writes for its admin.
func (n *Node) AdminFile() string { return filepath.Join(n.DataDir, bus.CredentialsFile) }

// Eventually ends the test unless the condition comes to hold.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	pause := 10 * time.Millisecond
	giveUp := time.Now().Add(WaitLimit)
	for !holds() {
		if time.Now().After(giveUp) {
			t.Fatalf("waited %v for %s", WaitLimit, what)
		}
		time.Sleep(pause)
		pause = min(2*pause, time.Second/4)
	}
}

// AwaitFile waits until a file holds a whole line, and returns its text.
func AwaitFile(t testing.TB, path string) string {
	t.Helper()
	Eventually(t, "a line in "+path, func() bool { return strings.Contains(ReadFile(path), "\n") })
	return ReadFile(path)
}

// ReadFile returns a file's text, or nothing if it cannot be read.
func ReadFile(path string) string {
	text, _ := os.ReadFile(path)
	return string(text)
}

// WriteFile writes a file and the folders above it.
func WriteFile(t testing.TB, path, text string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

// TempDir is t.TempDir for a folder that commands write in. One that outlives its
// daemon may add a file just as the folder is being removed, so the removal is repeated.
func TempDir(t testing.TB) string {
	t.Helper()
	dir := t.TempDir()
	t.Cleanup(func() { Eventually(t, "the removal of "+dir, func() bool { return os.RemoveAll(dir) == nil }) })
	return dir
}

// Loopback returns the address of a port on this machine.
func Loopback(port int) string { return net.JoinHostPort("127.0.0.1", strconv.Itoa(port)) }

var givenPorts sync.Map

// FreePort returns a port that nothing listens on and no other test has. It lies below
// those that the system gives to connections, so it stays free while a daemon restarts.
func FreePort(t testing.TB) int {
	t.Helper()
	const first, count = 12000, 20000
	for range 1000 {
		port := first + rand.N(count)
		if _, given := givenPorts.LoadOrStore(port, true); given {
			continue
		}
		if listener, err := net.Listen("tcp", Loopback(port)); err == nil {
			listener.Close()
			return port
		}
	}

	t.Fatal("no port is free")
	return 0
}
