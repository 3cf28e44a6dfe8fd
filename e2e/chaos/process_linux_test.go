package chaos

import (
	"os"
	"os/exec"
	"path/filepath"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/brinemesh/brine/e2e/internal/skew"
)

// process is a daemon on a host of its own. Its methods are for one goroutine at a time.
type process struct {
	*host
	t    testing.TB
	name string
	// dir holds its settings and data.
	dir, logPath string
	argv, env    []string
	// storeDir is where a server keeps its store.
	storeDir string

	// Only some processes have these, each of which one kind of fault needs. twin runs an agent's clone.
	disk  *disk
	clock *skew.Clock
	twin  *process
	// throttled is set while its line is slow.
	throttled atomic.Bool

	cmd      *exec.Cmd
	stopping atomic.Bool
	exited   chan struct{}
}

// start runs the daemon. The test fails if that ends without being told to.
func (p *process) start() {
	log, err := os.OpenFile(p.logPath, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		p.t.Error(err)
		return
	}
	defer log.Close()

	cmd := exec.Command(p.argv[0], p.argv[1:]...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = p.dir, append(cleanEnvironment(p.dir), p.env...), log, log
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // as a service manager would
	if err := p.within(cmd.Start); err != nil {
		p.t.Errorf("start %s: %v", p.name, err)
		return
	}

	p.stopping.Store(false)
	p.cmd, p.exited = cmd, make(chan struct{})
	go func() {
		defer close(p.exited)
		if err := cmd.Wait(); !p.stopping.Load() {
			p.t.Errorf("%s ended by itself (%v):\n%s", p.name, err, p.logTail())
		}
	}()
}

func cleanEnvironment(home string) []string {
	return []string{"PATH=" + os.Getenv("PATH"), "HOME=" + home}
}

func (p *process) signal(signal syscall.Signal) {
	if p.cmd != nil {
		_ = p.cmd.Process.Signal(signal) // start has reported one that is gone
	}
}

// stop sends a signal, and waits for the daemon to end.
func (p *process) stop(signal syscall.Signal) {
	if p.cmd != nil {
		p.stopping.Store(true)
		p.signal(signal)
		<-p.exited
	}
}

func (p *process) dataDir() string { return filepath.Join(p.dir, "data") }

// copyData replaces the data of a process that is not running with another's.
func (p *process) copyData(from *process) error {
	if err := os.RemoveAll(p.dataDir()); err != nil {
		return err
	}
	return runScript(exec.Command("cp", "-a", from.dataDir(), p.dataDir()))
}

func (p *process) logTail() []byte {
	const tail = 3000
	text, _ := os.ReadFile(p.logPath)
	return text[max(0, len(text)-tail):]
}
