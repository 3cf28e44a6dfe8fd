package mesh

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/brinemesh/brine/e2e/internal/binary"
)

const logTail = 6000

// Node is a settings folder, the daemon that runs on it, and the commands that read it.
type Node struct {
	// Name is the agent's id, or "controller".
	Name string
	// Dir holds the settings, and is the root_dir and HOME.
	Dir string
	// DataDir is the daemon's data_dir.
	DataDir string
	// Address is where a controller listens.
	Address string
	// Env holds further variables, as NAME=value, for the daemon and the commands.
	Env []string
	// Program, if set, is the binary of the daemon and the commands, in place of the one under test.
	Program string
	// Daemon is the process that Start made last.
	Daemon *Process

	t             testing.TB
	command, file string
	dropIns       int
	earlierLogs   string
}

func newNode(t testing.TB, name, command, file, base string, settings []string) *Node {
	t.Helper()
	dir := TempDir(t)
	n := &Node{Name: name, Dir: dir, DataDir: filepath.Join(dir, "data"), t: t, command: command, file: file}
	WriteFile(t, filepath.Join(dir, file), fmt.Sprintf("%sroot_dir: %q\ndata_dir: %q\n", base, dir, n.DataDir))
	n.Set(settings...)
	t.Cleanup(func() {
		log := n.Log()
		if strings.Contains(log, "WARNING: DATA RACE") {
			t.Errorf("%s has a data race:\n%s", n.Name, log)
		} else if t.Failed() && log != "" {
			t.Logf("the log of %s ends:\n%s", n.Name, log[max(0, len(log)-logTail):])
		}
	})

	return n
}

// Set adds settings, each a line or more of YAML, which override earlier ones from the next start.
func (n *Node) Set(settings ...string) {
	n.t.Helper()
	for _, setting := range settings {
		n.dropIns++
		WriteFile(n.t, filepath.Join(n.Dir, n.file+".d", fmt.Sprintf("%03d.conf", n.dropIns)), setting+"\n")
	}
}

// Start starts the daemon with these further arguments, and does not wait for it.
func (n *Node) Start(args ...string) {
	n.t.Helper()
	n.earlierLogs = n.Log()
	n.Daemon = n.Background(append([]string{n.command}, args...)...)
}

// Stop sends the daemon SIGTERM, and ends the test unless it leaves cleanly.
func (n *Node) Stop() {
	n.t.Helper()
	n.Daemon.Signal(syscall.SIGTERM)
	if ended := n.Daemon.Wait(); ended.Exit != 0 {
		n.t.Fatalf("%s ended with status %d", n.Name, ended.Exit)
	}
}

// Kill ends the daemon with no warning.
func (n *Node) Kill() { n.Daemon.Kill() }

// Restart stops the daemon and starts it again, and does not wait for it.
func (n *Node) Restart() {
	n.t.Helper()
	n.Stop()
	n.Start()
}

// Log returns what the daemon has logged, over all its starts.
func (n *Node) Log() string {
	if n.Daemon == nil {
		return ""
	}
	return n.earlierLogs + n.Daemon.Stderr()
}

// AwaitLog waits until the daemon has logged some text since its last start.
func (n *Node) AwaitLog(text string) {
	n.t.Helper()
	n.Daemon.Await(text)
}

func (n *Node) mustBeRunning() {
	n.t.Helper()
	if n.Daemon != nil && !n.Daemon.Running() {
		n.t.Fatalf("%s has ended", n.Name)
	}
}

// Background starts "brine ARGS" on this node's settings.
func (n *Node) Background(args ...string) *Process {
	n.t.Helper()
	return n.Spawn(n.program(), args...)
}

func (n *Node) program() string {
	if n.Program != "" {
		return n.Program
	}
	return binary.Path(n.t)
}

// Run runs "brine ARGS" on this node's settings.
func (n *Node) Run(args ...string) Result {
	n.t.Helper()
	return n.Background(args...).Wait()
}

// Must is Run, but ends the test unless the command succeeds. It returns the output less the space around it.
func (n *Node) Must(args ...string) string {
	n.t.Helper()
	result := n.Run(args...)
	if result.Exit != 0 {
		n.t.Fatalf("brine %.200q: %v", args, result)
	}
	return strings.TrimSpace(result.Stdout)
}

// RunAs runs the binary under one of Salt's names.
func (n *Node) RunAs(name string, args ...string) Result {
	n.t.Helper()
	link := filepath.Join(n.t.TempDir(), name)
	if err := os.Symlink(n.program(), link); err != nil {
		n.t.Fatal(err)
	}
	return n.Spawn(link, args...).Wait()
}

// Spawn starts any program with this node's environment, in which nothing points at a real mesh.
func (n *Node) Spawn(program string, args ...string) *Process {
	n.t.Helper()
	var env []string
	withheld := []string{"BRINE", "SALT", "NATS", "XDG", "SUDO", "NO"}
	for _, variable := range os.Environ() {
		if family, _, _ := strings.Cut(variable, "_"); !slices.Contains(withheld, family) {
			env = append(env, variable)
		}
	}

	env = append(env, "BRINE_CONFIG_DIR="+n.Dir, "HOME="+n.Dir, "XDG_CONFIG_HOME="+filepath.Join(n.Dir, ".config"))
	return start(n.t, n.Dir, append(env, n.Env...), program, args)
}
