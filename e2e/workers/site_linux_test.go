package workers

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/brinemesh/brine/e2e/internal/binary"
	"github.com/brinemesh/brine/e2e/internal/mesh"
	"github.com/brinemesh/brine/internal/protocol/jobs"
)

func TestMain(m *testing.M) { binary.Main(m) }

// site is a controller with its trees, and the agent web1.
type site struct {
	*mesh.Mesh
	t     *testing.T
	agent *mesh.Node
	// dir holds the trees and what the jobs write. DIR stands for it in files, settings and arguments.
	dir string
}

// newSite writes the files and starts the controller. The agent is left to start.
func newSite(t *testing.T, files map[string]string, settings ...string) *site {
	t.Helper()
	t.Parallel()

	s := &site{t: t, dir: mesh.TempDir(t)}
	for name, text := range files {
		mesh.WriteFile(t, s.path(name), s.expand(text))
	}

	settings = append(settings, "file_roots: {base: [DIR/salt]}", "pillar_roots: {base: [DIR/pillar]}")
	s.Mesh = mesh.New(t, s.expand(strings.Join(settings, "\n")))
	s.agent = s.NewAgent("web1", "extension_timeout: 120")
	return s
}

func (s *site) startAgent(settings ...string) *site {
	s.t.Helper()
	s.agent.Set(s.expand(strings.Join(settings, "\n")))
	s.agent.Start()
	s.AwaitAgent("web1")
	return s
}

func (s *site) expand(text string) string { return strings.ReplaceAll(text, "DIR", s.dir) }
func (s *site) path(name string) string   { return filepath.Join(s.dir, name) }

// exec runs a job that must succeed, and returns its output.
func (s *site) exec(args ...string) string {
	s.t.Helper()
	command := []string{"exec", "-t", "60", "--out=newline_values_only", "web1"}
	for _, arg := range args {
		command = append(command, s.expand(arg))
	}
	return s.Must(command...)
}

// startJob returns the job's id.
func (s *site) startJob(args ...string) string {
	s.t.Helper()
	return regexp.MustCompile(`\d{20}`).FindString(s.exec(append(args, "--async")...))
}

func (s *site) awaitReturn(jid string) jobs.Result {
	s.t.Helper()
	var report jobs.Report
	mesh.Eventually(s.t, "the return of "+jid, func() bool {
		if err := json.Unmarshal([]byte(s.Must("jobs", "show", jid, "--out=json")), &report); err != nil {
			s.t.Fatal(err)
		}
		return len(report.Results) == 1 && report.Results[0].Outcome == jobs.Returned
	})
	return report.Results[0]
}

func (s *site) expectFailure(jid, reason string) {
	s.t.Helper()
	result := s.awaitReturn(jid)
	if result.Succeeded() || !strings.Contains(result.Value.String(), reason) {
		s.t.Errorf("want a failure with %q, got retcode %d and %s", reason, result.Retcode, result.Value.String())
	}
}

// notePID is Jinja that writes the id of the process that renders it to a file.
func notePID(name string) string {
	return fmt.Sprintf("{%% do salt['file.write']('DIR/%s', salt['file.readlink']('/proc/self')) %%}\n", name)
}

// waitingCommand writes its process id to a file, and then runs until the test removes that file.
func waitingCommand(name string) string {
	return fmt.Sprintf("echo $$ >DIR/%s; while [ -e DIR/%[1]s ]; do sleep 0.1; done", name)
}

// waitingState is an SLS file that notes NAME.worker, and then waits in the command NAME.command.
func waitingState(name string) string {
	return notePID(name+".worker") + fmt.Sprintf("wait: {cmd.run: [name: '%s']}\n", waitingCommand(name+".command"))
}

// awaitPID waits for a process id in a file.
func (s *site) awaitPID(name string) int {
	s.t.Helper()
	pid, err := strconv.Atoi(strings.TrimSpace(mesh.AwaitFile(s.t, s.path(name))))
	if err != nil || pid <= 1 {
		s.t.Fatalf("%s holds no process id: %v", name, err)
	}
	return pid
}

// release ends a waitingCommand.
func (s *site) release(name string) {
	s.t.Helper()
	if err := os.Remove(s.path(name)); err != nil {
		s.t.Fatal(err)
	}
}

func (s *site) makeFIFO(name string) {
	s.t.Helper()
	if err := syscall.Mkfifo(s.path(name), 0o600); err != nil {
		s.t.Fatal(err)
	}
}

func isRunning(pid int) bool {
	stat := mesh.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	return stat != "" && !strings.Contains(stat, ") Z ")
}

func (s *site) awaitExit(pids ...int) {
	s.t.Helper()
	for _, pid := range pids {
		mesh.Eventually(s.t, fmt.Sprintf("process %d to end", pid), func() bool { return !isRunning(pid) })
	}
}

// memory returns a figure of /proc/PID/status, in bytes.
func (s *site) memory(pid int, field string) uint64 {
	s.t.Helper()
	_, rest, _ := strings.Cut(mesh.ReadFile(fmt.Sprintf("/proc/%d/status", pid)), field+":")

	var kib uint64
	if _, err := fmt.Sscan(rest, &kib); err != nil {
		s.t.Fatalf("process %d has no %s: %v", pid, field, err)
	}
	return kib << 10
}
