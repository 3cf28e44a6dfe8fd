package sandbox

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

func standIn(t *testing.T) string {
	path := filepath.Join(t.TempDir(), "program")
	if err := os.WriteFile(path, []byte("#!/bin/sh\necho \"${0##*/} $*\"\n"), 0o755); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestScripts(t *testing.T) {
	box := New(t, standIn(t))
	box.Require("mount")
	box.WriteFile("/usr/local/bin/greet", "#!/bin/sh\necho hello\n")
	for script, want := range map[string]Result{
		"brine a; salt-call b; greet":                {Stdout: "brine a\nsalt-call b\nhello\n"},
		"echo out; echo err >&2; exit 3":             {3, "out\n", "err\n"},
		"kill -TERM $$":                              {Exit: -15},
		"sleep 1000 & echo left":                     {Stdout: "left\n"},
		"pwd; ls -A; umask; uname -n; echo $PPID":    {Stdout: "/play\n0022\nbox\n1\n"},
		"grep -o '^ *[a-z0-9]*:' /proc/net/dev":      {Stdout: "    lo:\n"},
		"grep -q 127.0.0.1 /proc/net/fib_trie":       {},
		"test -w /sys/kernel":                        {Exit: 1},
		"test -w /under-test/brine":                  {Exit: 1},
		"mkdir /small && mount -t tmpfs none /small": {},
	} {
		if got := box.Run(script); got != want {
			t.Errorf("%s: got %+v, want %+v", script, got, want)
		}
	}
}

func TestChangesStayInTheirBox(t *testing.T) {
	program, path := standIn(t), filepath.Join(t.TempDir(), "file")
	box := New(t, program)
	box.WriteFile(path, "inside")
	if got := box.Run("cat " + path); got.Stdout != "inside" {
		t.Errorf("in the box: %+v", got)
	}
	if got := Run(t, program, "test -e "+path); got.Exit != 1 {
		t.Errorf("in another box: %+v", got)
	}
	if _, err := os.Stat(path); !os.IsNotExist(err) {
		t.Errorf("on the machine: %v", err)
	}
}

func TestABoxHasItsOwnDevices(t *testing.T) {
	box := New(t, standIn(t))

	// This comes first, since the rest would harm a /dev that is shared.
	machine, err := exec.Command("stat", "-c", "%d", "/dev").Output()
	if err != nil {
		t.Fatal(err)
	}
	if own := box.Run("stat -c %d /dev"); own.Exit != 0 || own.Stdout == string(machine) {
		t.Fatalf("the box's /dev is on the machine's file system: %+v", own)
	}

	got := box.Run("head -c3 /dev/zero | wc -c; cat <(echo piped); echo text >/dev/new; mv /dev/new /dev/full; cat /dev/full")
	if want := (Result{Stdout: "3\npiped\ntext\n"}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
	if info, err := os.Stat("/dev/full"); err != nil || info.Mode()&os.ModeCharDevice == 0 {
		t.Errorf("the machine's /dev/full: %v, %v", info, err)
	}
}

func TestADaemonLeadsAGroupAndIsReaped(t *testing.T) {
	box := New(t, standIn(t))
	pid := box.Start("sh", "-c", "echo ready; touch /run/ready; exec sleep 1000")
	got := box.Run(fmt.Sprintf("until [ -e /run/ready ]; do sleep 0.01; done; kill -- -%d || exit; while [ -e /proc/%[1]d ]; do sleep 0.01; done", pid))
	if got != (Result{}) || box.Log() != "ready\n" {
		t.Errorf("got %+v and the log %q", got, box.Log())
	}
}

// ending notes how a test would have ended.
type ending struct {
	testing.TB
	how string
}

func (e *ending) Skip(args ...any) {
	e.how = "skip: " + fmt.Sprint(args...)
	runtime.Goexit()
}

func (e *ending) Fatalf(format string, args ...any) {
	e.how = "fail: " + fmt.Sprintf(format, args...)
	runtime.Goexit()
}

func TestAMissingCommandSkipsExceptInCI(t *testing.T) {
	box := New(t, standIn(t))
	for ci, want := range map[string]string{"": "skip", "true": "fail"} {
		t.Setenv("CI", ci)
		e, done := &ending{TB: t}, make(chan struct{})
		box.t = e
		go func() {
			defer close(done)
			box.Require("sh", "no-such-command")
		}()

		<-done
		if !strings.HasPrefix(e.how, want+": these commands are not installed: no-such-command") {
			t.Errorf("CI=%s: %q", ci, e.how)
		}
	}
}
