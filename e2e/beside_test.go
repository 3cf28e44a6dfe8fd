//go:build unix

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/brinemesh/brine/e2e/internal/mesh"
	"github.com/brinemesh/brine/internal/host/testenv"
)

// startSalt starts a process with the command line of one of Salt's daemons, which is all that brine sees of those.
func startSalt(t *testing.T, n *mesh.Node, program, dir string) *mesh.Process {
	t.Helper()
	script := filepath.Join(mesh.TempDir(t), program)
	mesh.WriteFile(t, script, "import time\nprint('up', flush=True)\ntime.sleep(300)\n")
	salt := n.Spawn(requireTool(t, "python3"), script, "-c", dir)
	salt.Await("up")
	return salt
}

func TestAnAgentHoldsItsOwnWorkBesideSalt(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	s := newSite(t,
		"salt/start.sls", "echo ran > OUT/startup: cmd.run",
		"own/engines/mark.py",
		"import time\ndef start():\n    print('ran', file=open('OUT/engine', 'w'), flush=True)\n    time.sleep(300)\n")
	r := reactions{t, s.dir}
	note := r.file("note", "a: {caller.cmd.run: [args: [cmd: 'echo {{ data.data.n }} >> DIR/reactor']]}")
	web := s.NewAgent("web1", patientLoading, "startup_states: sls", "sls_list: [start]", "pidfile: salt.pid",
		"module_dirs: ["+s.dir+"/own]", "engines: [mark]",
		fmt.Sprintf("schedule: {mark: {function: cmd.run, args: ['echo ran > %s/schedule'], seconds: 1}}", s.dir),
		"reactor: [note: "+note+"]")
	salt := startSalt(t, web, "salt-minion", web.Dir)
	pidFile := filepath.Join(web.Dir, "salt.pid")
	mesh.WriteFile(t, pidFile, fmt.Sprint(salt.PID()))

	// The agent with other settings has nothing to hold.
	web.Start()
	s.Agent("db1")
	s.AwaitAgent("web1")
	web.AwaitLog("salt-minion runs from the same settings")
	s.Run("status").Expect(t, 0, "salt-minion runs from the settings of web1:")
	s.Must("exec", "web1", "event.send", "note", "n=1")
	mesh.Eventually(t, "a run to be left to Salt", func() bool {
		return strings.Contains(s.Must("exec", "web1", "schedule.job_status", "mark"), "beside_salt")
	})
	for _, name := range []string{"startup", "engine", "schedule", "reactor"} {
		if _, err := os.Stat(filepath.Join(s.dir, name)); err == nil {
			t.Errorf("the %s ran beside Salt", name)
		}
	}
	if got := mesh.ReadFile(pidFile); got != fmt.Sprint(salt.PID()) {
		t.Errorf("Salt's pid file holds %q", got)
	}

	salt.Kill()
	for _, name := range []string{"startup", "engine", "schedule"} {
		mesh.AwaitFile(t, filepath.Join(s.dir, name))
	}
	s.Must("exec", "web1", "event.send", "note", "n=2")
	r.await("reactor", "2")
	mesh.Eventually(t, "the notice to go", func() bool { return !strings.Contains(s.Must("status"), "salt-minion") })
}

func TestAControllerHoldsItsOwnWorkBesideSalt(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	r := reactions{t, mesh.TempDir(t)}
	reactor := "reactor: [note: " + r.noting("reactor") + "]\n"
	m := &mesh.Mesh{Node: mesh.NewController(t, "auto_accept: true", "log_level: debug", reactor,
		"schedule: {mark: {function: test.arg, seconds: 1}}")}

	// The controller's settings are a copy of these.
	original := mesh.TempDir(t)
	mesh.WriteFile(t, filepath.Join(original, "master"), "user: salt\n"+reactor)
	salt := startSalt(t, m.Node, "salt-master", original)
	m.Start()
	m.AwaitReady()
	m.Agent("web")
	m.AwaitLog("salt-master runs from the same settings")
	m.Run("status").Expect(t, 0, "salt-master runs from the settings of controller")
	m.Must("exec", "web", "event.send", "note", "n=1")
	m.AwaitLog("is skipped schedule=mark reason=beside_salt")
	if listed := m.Must("jobs", "list"); strings.Contains(listed, "test.arg") {
		t.Errorf("the schedule ran beside Salt:\n%s", listed)
	}

	salt.Kill()
	mesh.Eventually(t, "the schedule to run", func() bool {
		return strings.Contains(m.Must("jobs", "list"), "test.arg")
	})
	m.Must("exec", "web", "event.send", "note", "n=2")
	r.await("reactor", "2")
}
