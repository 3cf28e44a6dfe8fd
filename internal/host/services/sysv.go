package services

import (
	"context"
	"errors"
	"path/filepath"

	"github.com/brinemesh/brine/internal/host/process"
	"github.com/brinemesh/brine/internal/host/systool"
)

type sysV struct{ scripts }

func (sysV) String() string { return "SysV init" }

func (sysV) Activity(ctx context.Context, name string) (Activity, error) {
	if !isScript(name) {
		return Stopped, nil
	}
	if status, err := scriptStatus(ctx, scriptPath(name)); status != 0 || err != nil {
		return Stopped, err
	}
	return Running, nil
}

func hasStartLink(name string) bool {
	links, _ := filepath.Glob("/etc/rc[S2345].d/S[0-9][0-9]" + name)
	return len(links) > 0
}

func (sysV) Boot(_ context.Context, name string) (Boot, error) {
	if hasStartLink(name) {
		return Enabled, nil
	}
	return Disabled, nil
}

func (sysV) SetBoot(ctx context.Context, name string, enabled bool) (err error) {
	_, isDebian := process.Which("update-rc.d")
	_, isRedHat := process.Which("chkconfig")
	switch {
	case hasStartLink(name) == enabled:
	case isDebian && enabled:
		// defaults makes the links only if there are none, and enable turns those that exist.
		if _, err = systool.Run(ctx, "update-rc.d", name, "defaults"); err == nil {
			_, err = systool.Run(ctx, "update-rc.d", name, "enable")
		}
	case isDebian:
		_, err = systool.Run(ctx, "update-rc.d", name, "disable")
	case isRedHat && enabled:
		_, err = systool.Run(ctx, "chkconfig", name, "on")
	case isRedHat:
		_, err = systool.Run(ctx, "chkconfig", "--level", "2345", name, "off")
	default:
		err = errors.New("neither update-rc.d nor chkconfig is installed")
	}
	return err
}

func (sysV) Control(ctx context.Context, name string, action Action, wait bool) error {
	if action == FullRestart { // one command, as the stop may end this process
		return runScript(ctx, wait, "sh", "-c", `"$0" stop; exec "$0" start`, scriptPath(name), string(action))
	}
	return runScript(ctx, wait, scriptPath(name), string(action))
}
