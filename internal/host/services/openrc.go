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
	openRCStarted  = 0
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
	status, err := scriptStatus(ctx, "rc-service", name)
	if err != nil {
		return Stopped, err
	}

	switch status {
	case openRCStarted:
		return Running, nil
	case openRCStopping, openRCStarting, openRCInactive, openRCCrashed:
		return Unsettled, nil
	}
	return Stopped, nil
}

// runlevelsOf returns the runlevels that start a service. It leaves out "off", where Debian parks what is disabled.
func runlevelsOf(name string) ([]string, error) {
	entries, err := os.ReadDir(runlevelFolder)
	if err != nil {
		return nil, err
	}

	var levels []string
	for _, level := range entries {
		if level.Name() != "off" && fileops.Exists(filepath.Join(runlevelFolder, level.Name(), name)) {
			levels = append(levels, level.Name())
		}
	}
	return levels, nil
}

func (openRC) Boot(_ context.Context, name string) (Boot, error) {
	levels, err := runlevelsOf(name)
	if err != nil || len(levels) == 0 {
		return Disabled, err
	}
	return Enabled, nil
}

func (openRC) SetBoot(ctx context.Context, name string, enabled bool) error {
	levels, err := runlevelsOf(name)
	if err != nil {
		return err
	}

	switch {
	case enabled && len(levels) == 0:
		_, err = systool.Run(ctx, "rc-update", "add", name, "default")
	case !enabled && len(levels) > 0:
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

	if status == openRCCrashed && action != Reload {
		if err := clearCrash(ctx, name); err != nil {
			return err
		}
	}
	return runScript(ctx, wait, "rc-service", name, string(action))
}

// clearCrash makes OpenRC forget a crashed service, which it holds as started.
// The service's stop may clean up, or may fail for want of a process.
func clearCrash(ctx context.Context, name string) error {
	if err := runScript(ctx, true, "rc-service", name, "stop"); err == nil {
		return nil
	}
	return runScript(ctx, true, "rc-service", name, "zap")
}
