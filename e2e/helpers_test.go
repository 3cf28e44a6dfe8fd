package e2e

import (
	"encoding/json"
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/brinemesh/brine/e2e/internal/mesh"
	"github.com/brinemesh/brine/internal/host/testenv"
	"github.com/brinemesh/brine/internal/protocol/admin"
	"github.com/brinemesh/brine/internal/protocol/jobs"
)

// patientLoading gives Python time to start on a crowded machine.
const patientLoading = "extension_timeout: 120"

func jidIn(t *testing.T, text string) string {
	t.Helper()
	jid := regexp.MustCompile(`\b\d{20}\b`).FindString(text)
	if jid == "" {
		t.Fatalf("no job id in %q", text)
	}
	return jid
}

// startJob runs "brine exec --async", and returns the job's id.
func startJob(t *testing.T, m *mesh.Mesh, args ...string) string {
	t.Helper()
	return jidIn(t, m.Must(append([]string{"exec", "--async"}, args...)...))
}

func fromJSON[T any](t *testing.T, text string) (decoded T) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &decoded); err != nil {
		t.Fatalf("%v in %.500q", err, text)
	}
	return decoded
}

// awaitOutcome waits until a job has an outcome on an agent, and returns that result.
func awaitOutcome(t *testing.T, m *mesh.Mesh, jid, agent string, outcome jobs.Outcome) (found jobs.Result) {
	t.Helper()
	mesh.Eventually(t, fmt.Sprintf("job %s to be %s on %s", jid, outcome, agent), func() bool {
		for _, found = range fromJSON[jobs.Report](t, m.Must("jobs", "show", jid, "--out=json")).Results {
			if found.Agent == agent {
				return found.Outcome == outcome
			}
		}
		return false
	})
	return found
}

func awaitOffline(t *testing.T, m *mesh.Mesh, id string) {
	t.Helper()
	mesh.Eventually(t, id+" to be offline", func() bool { return strings.Contains(m.Must("run", "manage.not_present"), "- "+id) })
}

// storedEvents returns a line for each stored event whose tag matches.
func storedEvents(m *mesh.Mesh, pattern string) string {
	return m.Must("events", "--no-follow", pattern)
}

// awaitEvent waits for a stored event whose tag matches and whose line has each text, and returns the line.
func awaitEvent(t *testing.T, m *mesh.Mesh, pattern string, texts ...string) (line string) {
	t.Helper()
	mesh.Eventually(t, fmt.Sprintf("the event %s with %q", pattern, texts), func() bool {
		for line = range strings.Lines(storedEvents(m, pattern)) {
			found := true
			for _, text := range texts {
				found = found && strings.Contains(line, text)
			}
			if found {
				return true
			}
		}
		return false
	})

	return line
}

func adminClient(t *testing.T, m *mesh.Mesh) *jobs.Client {
	t.Helper()
	client, err := jobs.Connect(t.Context(), m.AdminFile())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(client.Close)
	return client
}

// gate holds a shell command back until the test opens it.
type gate struct {
	t   *testing.T
	dir string
}

func newGate(t *testing.T) gate { return gate{t, mesh.TempDir(t)} }

// wait returns shell code that notes its arrival and waits. It gives up once the test has cleaned up.
func (g gate) wait() string {
	return fmt.Sprintf("echo >>%s/reached; while [ -e %[1]s/reached -a ! -e %[1]s/open ]; do sleep 0.1; done; ", g.dir)
}

func (g gate) awaitArrival() { mesh.AwaitFile(g.t, filepath.Join(g.dir, "reached")) }
func (g gate) arrivals() int { return len(mesh.ReadFile(filepath.Join(g.dir, "reached"))) }
func (g gate) open()         { mesh.WriteFile(g.t, filepath.Join(g.dir, "open"), "") }

// patientWatch is for a test that is not about time-outs.
var patientWatch = jobs.WatchOptions{Timeout: mesh.WaitLimit, Grace: time.Second}

// requireTool returns the path of a program. Without it the test is skipped, or fails if CI=true.
func requireTool(t *testing.T, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		testenv.Missing(t, err.Error())
	}
	return path
}

// controlOps returns the name of every request that is declared, so that a new one cannot escape the tests of the gate.
func controlOps(t *testing.T) (ops []string) {
	t.Helper()
	declaration := regexp.MustCompile(`bus\.ControlOp\[.*\] += "(.+)"`)
	for _, pattern := range []string{"../internal/*/*/*.go"} {
		paths, _ := filepath.Glob(pattern)
		for _, path := range paths {
			for _, match := range declaration.FindAllStringSubmatch(mesh.ReadFile(path), -1) {
				ops = append(ops, match[1])
			}
		}
	}

	if !slices.Contains(ops, string(jobs.OpSubmit)) || !slices.Contains(ops, string(admin.OpStatus)) {
		t.Fatalf("the declarations were not found: %v", ops)
	}
	return ops
}
