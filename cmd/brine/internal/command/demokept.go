package command

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/brinemesh/brine/internal/daemon"
	"github.com/brinemesh/brine/internal/host/retry"
)

func (d *demo) explainKept() {
	const advice = `
The demo is still up. To talk to it:
  export PATH=%s:$PATH BRINE_CONFIG_DIR=%s
  brine exec '*' test.ping
To stop it:
  brine demo --stop %[1]s
`
	fmt.Fprintf(d.Out, advice, d.dir, filepath.Join(d.dir, "controller"))
}

// removeKeptDemo deletes the folder only once its daemons have ended, since they write in it as they stop.
func removeKeptDemo(ctx context.Context, dir string) error {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	_, err = os.Stat(filepath.Join(dir, "controller", "master"))
	if err != nil || !strings.HasPrefix(filepath.Base(dir), demoPrefix) {
		return fmt.Errorf("%s is not the folder of a demo", dir)
	}

	for _, name := range demoDaemons() {
		if err := stopKeptDaemon(ctx, filepath.Join(dir, name)); err != nil {
			return fmt.Errorf("%s has not stopped: %w", name, err)
		}
	}
	return os.RemoveAll(dir)
}

// stopKeptDaemon trusts the pid file only while the data folder is locked: after a reboot it may name any process.
func stopKeptDaemon(ctx context.Context, dir string) error {
	ctx, cancel := context.WithTimeout(ctx, demoTimeout)
	defer cancel()

	asked := false
	for {
		unlock, err := daemon.Lock(filepath.Join(dir, "data"))
		if err == nil {
			unlock()
		}
		if !errors.Is(err, daemon.ErrLocked) {
			return err
		}
		if !asked {
			asked = askToEndByPidFile(filepath.Join(dir, "pid"))
		}
		if !retry.Pause(ctx, demoPoll) {
			return ctx.Err()
		}
	}
}

// askToEndByPidFile reports whether the file names a process. A daemon that is ending has removed the file.
func askToEndByPidFile(path string) bool {
	text, _ := os.ReadFile(path)
	pid, _ := strconv.Atoi(strings.TrimSpace(string(text)))
	if pid <= 0 {
		return false
	}

	process, err := os.FindProcess(pid)
	if err != nil {
		return false
	}
	askToEnd(process)
	return true
}
