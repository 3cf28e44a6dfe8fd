package services

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/host/fileops"
	"github.com/brinemesh/brine/internal/host/linefile"
	"github.com/brinemesh/brine/internal/host/systool"
)

const (
	adminUnits   = "/etc/systemd/system"
	runtimeUnits = "/run/systemd/system"
)

var (
	unitFolders = []string{
		adminUnits, runtimeUnits, "/usr/local/lib/systemd/system", "/usr/lib/systemd/system", "/lib/systemd/system",
	}
	unitTypes = []string{
		".service", ".socket", ".device", ".mount", ".automount", ".swap", ".target", ".path", ".timer", ".slice", ".scope",
	}
)

// Systemd is the Manager of most Linux machines.
type Systemd struct{}

func (Systemd) String() string { return "systemd" }

func isUnit(name string) bool { return slices.Contains(unitTypes, filepath.Ext(name)) }

func unitOf(name string) string {
	if isUnit(name) {
		return name
	}
	return name + ".service"
}

func nameOf(unit string) string { return strings.TrimSuffix(unit, ".service") }

// isTemplate reports whether a name, such as getty@, is only the pattern of other units.
func isTemplate(name string) bool { return strings.Contains(unitOf(name), "@.") }

func hasUnitFile(name string) bool {
	return slices.ContainsFunc(unitFolders, func(folder string) bool {
		return fileops.Exists(filepath.Join(folder, unitOf(name)))
	})
}

func isOnDisk(name string) bool { return isScript(nameOf(name)) || hasUnitFile(name) }

// systemctl runs one of its commands on a unit.
func systemctl(ctx context.Context, name string, args ...string) (string, error) {
	command := slices.Concat([]string{"systemctl", "--no-ask-password"}, args, []string{"--", unitOf(name)})
	return systool.Run(ctx, command...)
}

// Show returns the lines NAME=value for some of a unit's properties, or for all.
func (Systemd) Show(ctx context.Context, name string, properties ...string) ([]string, error) {
	args := []string{"show"}
	for _, property := range properties {
		args = append(args, "--property="+property)
	}

	output, err := systemctl(ctx, name, args...)
	return linefile.SplitLines(output), err
}

func (s Systemd) property(ctx context.Context, name, property string) (string, error) {
	lines, err := s.Show(ctx, name, property)
	return strings.TrimPrefix(strings.Join(lines, ""), property+"="), err
}

// DaemonReload has systemd read its units again.
func (Systemd) DaemonReload(ctx context.Context) error {
	_, err := systool.Run(ctx, "systemctl", "daemon-reload")
	return err
}

// refresh is DaemonReload, if a unit's files differ from what systemd has read.
func (s Systemd) refresh(ctx context.Context, name string) error {
	if isTemplate(name) {
		return nil
	}
	lines, err := s.Show(ctx, name, "LoadState", "NeedDaemonReload", "FragmentPath", "DropInPaths")
	if err != nil {
		return err
	}

	isNew := slices.Contains(lines, "LoadState=not-found") && isOnDisk(name)
	if isNew || slices.Contains(lines, "NeedDaemonReload=yes") || hasUnreadOverride(name, lines) {
		return s.DaemonReload(ctx)
	}
	return nil
}

// hasUnreadOverride looks for a file of the administrator's that the properties do not name.
// NeedDaemonReload misses a unit's first drop-in, and a new file that replaces the package's.
func hasUnreadOverride(name string, properties []string) bool {
	unit := filepath.Join(adminUnits, unitOf(name))
	files, _ := filepath.Glob(unit + ".d/[^.]*.conf") // only a bad pattern fails

	read := strings.Join(properties, " ") + " "
	return slices.ContainsFunc(append(files, unit), func(path string) bool {
		info, err := os.Lstat(path)
		return err == nil && info.Mode().IsRegular() && !strings.Contains(read, path+" ")
	})
}

// Available also finds what systemd has yet to read, so that looking never needs a reload.
func (s Systemd) Available(ctx context.Context, name string) (bool, error) {
	if isOnDisk(name) {
		return true, nil
	}

	state, err := s.property(ctx, name, "LoadState")
	return state != "not-found", err
}

// Activity implements Manager.
func (s Systemd) Activity(ctx context.Context, name string) (Activity, error) {
	if isTemplate(name) {
		return Stopped, nil
	}
	state, err := s.property(ctx, name, "ActiveState")
	if err != nil {
		return Stopped, err
	}

	switch state {
	case "inactive", "failed":
		return Stopped, nil
	case "active", "reloading", "refreshing":
		return Running, nil
	}
	return Unsettled, nil
}

// Control implements Manager.
func (Systemd) Control(ctx context.Context, name string, action Action, wait bool) error {
	if action == FullRestart {
		action = Restart
	}
	if wait {
		_, err := systemctl(ctx, name, string(action))
		return err
	}

	_, err := systemctl(ctx, name, "--no-block", string(action))
	if exit, ok := errors.AsType[*systool.ExitError](err); ok && exit.Code < 0 {
		return nil // the stop has begun, and took systemctl with the rest of our control group
	}
	return err
}

// RunsAgent implements Manager. A job's process is in the agent's control group.
func (s Systemd) RunsAgent(ctx context.Context, name string) (bool, error) {
	group, err := s.property(ctx, name, "ControlGroup")
	if err != nil || group == "" {
		return false, err
	}

	lines, err := linefile.Lines("/proc/self/cgroup")
	return slices.ContainsFunc(lines, func(line string) bool { return strings.Contains(line+"/", ":"+group+"/") }), err
}
