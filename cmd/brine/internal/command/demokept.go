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
	fmt.Fprintf(d.Out, "\nThe demo is still up. To talk to it:\n  export PATH=%s:$PATH BRINE_CONFIG_DIR=%s\n  brine exec '*' test.ping\nTo stop it:\n  brine demo --stop %[1]s\n",
		d.dir, filepath.Join(d.dir, "controller"))
}

// removeKeptDemo deletes the folder only once its daemons have ended, since they write in it as they stop.
func removeKeptDemo(ctx context.Context, dir string) error {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	if _, err := os.Stat(filepath.Join(dir, "controller", "master")); err != nil || !strings.HasPrefix(filepath.Base(dir), demoPrefix) {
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
	ctx, cancel := context.WithTimeout(ctx, demoPatience)
	defer cancel()
	for asked := false; ; {
		unlock, err := daemon.Lock(filepath.Join(dir, "data"))
		if err == nil {
			unlock()
		}
		if !errors.Is(err, daemon.ErrLocked) {
			return err
		}
		if !asked {
			text, _ := os.ReadFile(filepath.Join(dir, "pid")) // one that is ending has none
			if pid, _ := strconv.Atoi(strings.TrimSpace(string(text))); pid > 0 {
				if process, err := os.FindProcess(pid); err == nil {
					askToEnd(process)
					asked = true
				}
			}
		}
		if !retry.Pause(ctx, demoPoll) {
			return ctx.Err()
		}
	}
}
