//go:build unix

package sites

import (
	"encoding/json"
	"fmt"
	"io"
	"net"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/brinemesh/brine/e2e/internal/binary"
	"github.com/brinemesh/brine/e2e/internal/mesh"
	"github.com/brinemesh/brine/internal/protocol/jobs"
)

func TestMain(m *testing.M) { binary.LongMain(m) }

// line carries a syndic's connections, until it is cut.
type line struct {
	address string

	mu    sync.Mutex
	down  bool
	conns []net.Conn
}

func newLine(t *testing.T, to string) *line {
	t.Helper()
	listener, err := net.Listen("tcp", mesh.Loopback(0))
	if err != nil {
		t.Fatal(err)
	}

	l := &line{address: listener.Addr().String()}
	t.Cleanup(func() { listener.Close(); l.cut() })
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			l.carry(near, to)
		}
	}()
	return l
}

func (l *line) carry(near net.Conn, to string) {
	l.mu.Lock()
	defer l.mu.Unlock()

	if l.down {
		near.Close()
		return
	}

	far, err := net.Dial("tcp", to)
	if err != nil {
		near.Close()
		return
	}

	l.conns = append(l.conns, near, far)
	for _, ends := range [][2]net.Conn{{near, far}, {far, near}} {
		go func() {
			_, _ = io.Copy(ends[0], ends[1])
			ends[0].Close()
		}()
	}
}

func (l *line) cut() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, conn := range l.conns {
		conn.Close()
	}
	l.down, l.conns = true, nil
}

func (l *line) mend() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.down = false
}

// site is a mesh with a syndic.
type site struct {
	*mesh.Mesh
	name   string
	line   *line
	syndic *mesh.Process
}

// newSite starts a mesh and its syndic, whose key is left pending.
func newSite(t *testing.T, top *mesh.Node, name string, settings ...string) *site {
	t.Helper()
	s := &site{name: name, line: newLine(t, top.Address)}
	s.Mesh = mesh.New(t, append([]string{"syndic_master: " + s.line.address, "syndic_id: " + name}, settings...)...)
	s.syndic = startSyndic(t, s.Node)
	return s
}

func startSyndic(t *testing.T, on *mesh.Node) *mesh.Process {
	t.Helper()
	process := on.Background("syndic", "--log-level=info")
	t.Cleanup(func() {
		if log := process.Stderr(); t.Failed() || strings.Contains(log, "DATA RACE") {
			t.Errorf("the log of a syndic ends:\n%s", log[max(0, len(log)-3000):])
		}
	})
	return process
}

// startAgent starts an agent that can run mesh.Turns.
func startAgent(m *mesh.Mesh, id string, settings ...string) *mesh.Node {
	agent := m.NewAgent(id, settings...)
	agent.Env = []string{mesh.NameVariable + "=" + id}
	agent.Start()
	m.AwaitAgent(id)
	return agent
}

func accept(t *testing.T, top *mesh.Mesh, name string) {
	t.Helper()
	awaitText(t, top, "syndic:"+name, "key", "-l", "pre")
	top.Must("key", "-y", "-a", "syndic:"+name)
}

// join starts a site with some agents, and waits until the top reaches them.
func join(t *testing.T, top *mesh.Mesh, name string, agents []string, settings ...string) *site {
	t.Helper()
	s := newSite(t, top.Node, name, settings...)
	accept(t, top, name)
	for _, id := range agents {
		startAgent(s.Mesh, id, "grains: {city: "+name+"}")
		top.AwaitAgent(id)
	}
	return s
}

func awaitText(t *testing.T, m *mesh.Mesh, text string, args ...string) {
	t.Helper()
	mesh.Eventually(t, fmt.Sprintf("%q from %q", text, args), func() bool { return strings.Contains(m.Run(args...).Stdout, text) })
}

var jidPattern = regexp.MustCompile(`\d{20}`)

func startJob(t *testing.T, m *mesh.Mesh, args ...string) string {
	t.Helper()
	return jidPattern.FindString(m.Must(append([]string{"exec", "--async"}, args...)...))
}

// outcomes returns a job's results, such as "a:returned b:pending".
func outcomes(t *testing.T, m *mesh.Mesh, jid string) string {
	t.Helper()
	var report jobs.Report
	if shown := m.Run("jobs", "show", jid, "--out=json"); json.Unmarshal([]byte(shown.Stdout), &report) != nil {
		return shown.String()
	}

	var words []string
	for _, result := range report.Results {
		words = append(words, result.Agent+":"+string(result.Outcome))
	}
	return strings.Join(words, " ")
}

func awaitOutcomes(t *testing.T, m *mesh.Mesh, jid, want string) {
	t.Helper()
	mesh.Eventually(t, "job "+jid+" to be "+want, func() bool { return outcomes(t, m, jid) == want })
}

// countEvents counts the stored events whose tag matches and whose line has a text.
func countEvents(m *mesh.Mesh, pattern, text string) (count int) {
	for event := range strings.Lines(m.Must("events", "--no-follow", pattern)) {
		if strings.Contains(event, text) {
			count++
		}
	}
	return count
}

// expectAnswers fails the test unless exactly these agents are targeted, and all answer.
func expectAnswers(t *testing.T, m *mesh.Mesh, want string, target ...string) {
	t.Helper()
	var words []string
	for _, id := range strings.Fields(want) {
		words = append(words, id+":returned")
	}

	jid := startJob(t, m, append(target, "test.ping")...)
	mesh.Eventually(t, "job "+jid+" to end", func() bool { return !strings.Contains(outcomes(t, m, jid), "pending") })
	if got := outcomes(t, m, jid); got != strings.Join(words, " ") {
		t.Errorf("the target %q: want %s, got %s", target, want, got)
	}
}
