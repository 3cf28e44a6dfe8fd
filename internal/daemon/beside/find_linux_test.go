package beside

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/brinemesh/brine/internal/daemon/config"
	"github.com/brinemesh/brine/internal/lang/value"
)

// startAs starts a process that shows this title, and makes it the only one that has been listed as a daemon.
func startAs(t *testing.T, title string, listed daemon) int32 {
	t.Helper()
	command := exec.CommandContext(t.Context(), "sh")
	command.Args = []string{title}
	input, err := command.StdinPipe()
	if err != nil {
		t.Fatal(err)
	}
	output, err := command.StdoutPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := command.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = command.Wait() })

	// Its command line is empty until it runs.
	_, _ = fmt.Fprintln(input, "echo")
	if _, err := output.Read(make([]byte, 1)); err != nil {
		t.Fatal(err)
	}

	listed.pid = int32(command.Process.Pid)
	machine = table{listed: time.Now().Add(time.Hour), found: map[int32]daemon{listed.pid: listed}}
	t.Cleanup(func() { machine = table{} })
	return listed.pid
}

func TestAChildIsNotTakenForSaltByTheNameThatItHadFromBrine(t *testing.T) {
	settings := &config.Common{Dir: t.TempDir(), Opts: value.NewDict(), Salt: config.SaltDaemon{Program: "salt-minion"}}
	for title, want := range map[string]bool{"python3 /usr/bin/salt-minion -c " + settings.Dir: true, "sh": false} {
		startAs(t, title, daemon{program: "salt-minion", dir: settings.Dir})
		if _, found := findSalt(settings, ""); found != want {
			t.Errorf("%q: found is %v", title, found)
		}
	}
}

func TestThePidFileTellsWhatATitleDoesNot(t *testing.T) {
	dir := t.TempDir()
	salt := config.SaltDaemon{Program: "salt-proxy", PidFile: filepath.Join(dir, "pid"), OwnPidFile: true}
	settings := &config.Common{Dir: dir, Opts: value.NewDict(), Salt: salt}
	pid := startAs(t, "python3 /usr/bin/salt-proxy --proxyid=a -d -c conf MainProcess",
		daemon{program: "salt-proxy", dir: "conf", proxyID: "a"})
	if err := os.WriteFile(salt.PidFile, fmt.Append(nil, pid), 0o600); err != nil {
		t.Fatal(err)
	}

	for device, want := range map[string]bool{"a": true, "b": false} {
		if _, found := findSalt(settings, device); found != want {
			t.Errorf("for the device %s, found is %v", device, found)
		}
	}
}
