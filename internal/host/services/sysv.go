package services

import (
	"context"
	"errors"
	"path/filepath"

	"github.com/brinemesh/brine/internal/host/systool"
)

// sysV runs the scripts in scriptFolder itself.
type sysV struct{ scripts }

func (sysV) String() string { return "SysV init" }

func (sysV) Activity(ctx context.Context, name string) (Activity, error) {
	if !isScript(name) {
		return Stopped, nil
	}

	status, err := scriptStatus(ctx, scriptPath(name))
	if err != nil || status != 0 {
		return Stopped, err
	}
	return Running, nil
}

func hasStartLink(name string) bool {
	links, _ := filepath.Glob("/etc/rc[S2345].d/S[0-9][0-9]" + name) // only a bad pattern fails
	return len(links) > 0
}

func (sysV) Boot(_ context.Context, name string) (Boot, error) {
	if hasStartLink(name) {
		return Enabled, nil
	}
	return Disabled, nil
}

func (sysV) SetBoot(ctx context.Context, name string, enabled bool) error {
	switch {
	case hasStartLink(name) == enabled:
		return nil
	case systool.Installed(ctx, "update-rc.d"):
		return runUpdateRC(ctx, name, enabled)
	case systool.Installed(ctx, "chkconfig"):
		return runChkconfig(ctx, name, enabled)
	}
	return errors.New("neither update-rc.d nor chkconfig is installed")
}

func runUpdateRC(ctx context.Context, name string, enabled bool) error {
	// defaults makes the links only if there are none, and enable turns those that exist.
	actions := []string{"defaults", "enable"}
	if !enabled {
		actions = []string{"disable"}
	}

	for _, action := range actions {
		if _, err := systool.Run(ctx, "update-rc.d", name, action); err != nil {
			return err
		}
	}
	return nil
}

func runChkconfig(ctx context.Context, name string, enabled bool) error {
	args := []string{"chkconfig", name, "on"}
	if !enabled {
		args = []string{"chkconfig", "--level", "2345", name, "off"}
	}

	_, err := systool.Run(ctx, args...)
	return err
}

func (sysV) Control(ctx context.Context, name string, action Action, wait bool) error {
	if action == FullRestart { // one command, as the stop may end this process
		return runScript(ctx, wait, "sh", "-c", `"$0" stop; exec "$0" start`, scriptPath(name), string(action))
	}
	return runScript(ctx, wait, scriptPath(name), string(action))
}
