package services

import (
	"context"
	"os"
	"path/filepath"

	"github.com/brinemesh/brine/internal/host/fileops"
	"github.com/brinemesh/brine/internal/host/systool"
)

const runlevelFolder = "/etc/runlevels"

// Exit statuses of OpenRC's status action.
const (
	openRCStopping = 4
	openRCStarting = 8
	openRCInactive = 16
	openRCCrashed  = 32
)

type openRC struct{ scripts }

func (openRC) String() string { return "OpenRC" }

func (openRC) Activity(ctx context.Context, name string) (Activity, error) {
	if !isScript(name) {
		return Stopped, nil
	}
	switch status, err := scriptStatus(ctx, "rc-service", name); status {
	case 0:
		return Running, err
	case openRCStopping, openRCStarting, openRCInactive, openRCCrashed:
		return Unsettled, nil
	}
	return Stopped, nil
}

// runlevelsOf leaves out "off", where Debian parks what is disabled.
func runlevelsOf(name string) (levels []string, err error) {
	entries, err := os.ReadDir(runlevelFolder)
	for _, level := range entries {
		if level.Name() != "off" && fileops.Exists(filepath.Join(runlevelFolder, level.Name(), name)) {
			levels = append(levels, level.Name())
		}
	}
	return levels, err
}

func (openRC) Boot(_ context.Context, name string) (Boot, error) {
	if levels, err := runlevelsOf(name); len(levels) == 0 {
		return Disabled, err
	}
	return Enabled, nil
}

func (openRC) SetBoot(ctx context.Context, name string, enabled bool) error {
	levels, err := runlevelsOf(name)
	if err == nil && enabled && len(levels) == 0 {
		_, err = systool.Run(ctx, "rc-update", "add", name, "default")
	} else if !enabled && len(levels) > 0 {
		_, err = systool.Run(ctx, append([]string{"rc-update", "del", name}, levels...)...)
	}
	return err
}

func (openRC) Control(ctx context.Context, name string, action Action, wait bool) error {
	if action == FullRestart || action == ForceReload {
		action = Restart
	}
	status, err := scriptStatus(ctx, "rc-service", name)
	if err != nil {
		return err
	}
	// OpenRC holds a crashed service as started. Its stop may clean up, or may fail for want of a process.
	if status == openRCCrashed && action != Reload && runScript(ctx, true, "rc-service", name, "stop") != nil {
		if err := runScript(ctx, true, "rc-service", name, "zap"); err != nil {
			return err
		}
	}
	return runScript(ctx, wait, "rc-service", name, string(action))
}
