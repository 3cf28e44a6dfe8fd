// Package sandbox gives a test a throw-away copy of the machine.
//
// A Box sees the root file system through an overlay in memory, and has its own
// mounts, device files, processes, host name and a network of loopback alone. Its
// commands run as root, so they may add users, mount file systems or write to
// /etc. It guards against accidents, not malice: the kernel is the machine's own.
//
// Process 1 of a Box is the test binary, started again under another name.
package sandbox

import (
	"encoding/gob"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/brinemesh/brine/internal/host/testenv"
)

const (
	// lifetime is how long a Box may live before it is killed and fails its test.
	lifetime = 5 * time.Minute

	logTail = 4000
)

// Result is what a script did.
type Result struct {
	// Exit is the exit status, or minus the number of the signal that ended the script.
	Exit           int
	Stdout, Stderr string
}

// request is one order for process 1. Exactly one field is set.
type request struct {
	Build *layout
	Write *file
	Run   []string
	Start []string
	// List asks for the changed files.
	List bool
}

type layout struct{ Scratch, Program string }

type file struct {
	Path, Text string
	Mode       fs.FileMode
}

type reply struct {
	Result Result
	PID    int
	Files  map[string]string
	Err    string
}

// Box is one sandbox. Its methods take turns, and end the test if the Box itself fails.
type Box struct {
	t       testing.TB
	logPath string
	expiry  time.Time

	mu       sync.Mutex
	requests *gob.Encoder
	replies  *gob.Decoder
}

// Run runs one bash script in a Box of its own.
func Run(t testing.TB, program, script string) Result {
	t.Helper()
	return New(t, program).Run(script)
}

// New starts a Box that ends, with all its processes, when the test does. In
// it, program (an absolute path) is on the PATH as brine and under each of Salt's names.
//
// A test that calls it is a long one. Where a sandbox cannot be made the test is skipped, or fails if CI=true.
func New(t testing.TB, program string) *Box {
	t.Helper()
	testenv.Long(t)
	if _, err := os.Stat(program); err != nil {
		t.Fatal(err)
	}
	b := &Box{t: t, logPath: filepath.Join(t.TempDir(), "log"), expiry: time.Now().Add(lifetime)}
	scratch := t.TempDir()
	log, err := os.OpenFile(b.logPath, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		t.Fatal(err)
	}
	defer log.Close()

	cmd, err := initCommand()
	if err != nil {
		testenv.Missing(t, err.Error())
	}
	cmd.Stderr = log
	requests, err := cmd.StdinPipe()
	if err != nil {
		t.Fatal(err)
	}
	replies, err := cmd.StdoutPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := cmd.Start(); err != nil {
		testenv.Missing(t, "the sandbox needs namespaces: "+err.Error())
	}
	kill := func() { _ = cmd.Process.Kill() }
	watchdog := time.AfterFunc(lifetime, kill)
	t.Cleanup(func() {
		watchdog.Stop()
		kill()
		_ = cmd.Wait()
		if tail := b.Log(); t.Failed() && tail != "" {
			t.Logf("the daemons' output ends:\n%s", tail[max(0, len(tail)-logTail):])
		}
	})
	b.requests, b.replies = gob.NewEncoder(requests), gob.NewDecoder(replies)
	if r := b.exchange(request{Build: &layout{scratch, program}}); r.Err != "" {
		testenv.Missing(t, "the sandbox needs to mount an overlay: "+r.Err)
	}
	return b
}

// Require skips the test unless the Box has these commands, or files by their absolute paths.
// With CI=true it fails instead.
func (b *Box) Require(commands ...string) {
	b.t.Helper()
	const script = `for name; do
		command -v "$name" >/dev/null || [[ $name == /* && -e $name ]] || printf ' %s' "$name"
	done`
	argv := append([]string{"bash", "-c", script, "bash"}, commands...)
	if missing := b.must(request{Run: argv}).Result.Stdout; missing != "" {
		testenv.Missing(b.t, "these commands are not installed:"+missing)
	}
}

// WriteFile writes a file and the folders above it. Text that starts with "#!/" is made executable.
func (b *Box) WriteFile(path, text string) {
	b.t.Helper()
	f := file{Path: path, Text: text, Mode: 0o644}
	if strings.HasPrefix(text, "#!/") {
		f.Mode = 0o755
	}
	b.must(request{Write: &f})
}

// Run runs a bash script in /play, which starts empty. It does not wait for what the script leaves running.
func (b *Box) Run(script string) Result {
	b.t.Helper()
	return b.must(request{Run: []string{"bash", "-c", script}}).Result
}

// Start runs a daemon in a session of its own, and returns its process id in the Box. Its output goes to Log.
func (b *Box) Start(argv ...string) int {
	b.t.Helper()
	return b.must(request{Start: argv}).PID
}

// Changes describes, by path, each file of the root file system that has been written, added or removed in the Box.
// A description changes whenever its file is touched. /run and other mounts are not covered.
func (b *Box) Changes() map[string]string {
	b.t.Helper()
	return b.must(request{List: true}).Files
}

// Log returns what the daemons have printed.
func (b *Box) Log() string {
	text, err := os.ReadFile(b.logPath)
	if err != nil {
		return err.Error()
	}
	return string(text)
}

func (b *Box) must(req request) reply {
	b.t.Helper()
	r := b.exchange(req)
	if r.Err != "" {
		b.t.Fatalf("sandbox: %s", r.Err)
	}
	return r
}

func (b *Box) exchange(req request) (r reply) {
	b.t.Helper()
	b.mu.Lock()
	defer b.mu.Unlock()

	err := b.requests.Encode(req)
	if err == nil {
		err = b.replies.Decode(&r)
	}
	if err != nil {
		if time.Now().After(b.expiry) {
			err = fmt.Errorf("its %v are up", lifetime)
		}
		b.t.Fatalf("the sandbox ended while running %q: %v", req.Run, err)
	}
	return r
}
