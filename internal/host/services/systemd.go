package services

import (
	"context"
	"errors"
	"fmt"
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
	unitFolders = []string{adminUnits, runtimeUnits, "/usr/local/lib/systemd/system", "/usr/lib/systemd/system", "/lib/systemd/system"}
	unitTypes   = []string{".service", ".socket", ".device", ".mount", ".automount", ".swap", ".target", ".path", ".timer", ".slice", ".scope"}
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

func systemctl(ctx context.Context, name string, args ...string) (string, error) {
	return systool.Run(ctx, slices.Concat([]string{"systemctl", "--no-ask-password"}, args, []string{"--", unitOf(name)})...)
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

func (s Systemd) refresh(ctx context.Context, name string) error {
	if isTemplate(name) {
		return nil
	}
	lines, err := s.Show(ctx, name, "LoadState", "NeedDaemonReload", "FragmentPath", "DropInPaths")
	if err != nil {
		return err
	}
	if slices.Contains(lines, "NeedDaemonReload=yes") || slices.Contains(lines, "LoadState=not-found") && isOnDisk(name) || hasUnreadOverride(name, lines) {
		return s.DaemonReload(ctx)
	}
	return nil
}

// hasUnreadOverride looks for a file of the administrator's that the properties do not name.
// NeedDaemonReload misses a unit's first drop-in, and a new file that replaces the package's.
func hasUnreadOverride(name string, properties []string) bool {
	unit := filepath.Join(adminUnits, unitOf(name))
	files, _ := filepath.Glob(unit + ".d/[^.]*.conf")
	read := strings.Join(properties, " ") + " "
	return slices.ContainsFunc(append(files, unit), func(path string) bool {
		info, err := os.Lstat(path)
		return err == nil && info.Mode().IsRegular() && !strings.Contains(read, path+" ")
	})
}

func isOnDisk(name string) bool {
	return isScript(nameOf(name)) || slices.ContainsFunc(unitFolders, func(folder string) bool { return fileops.Exists(filepath.Join(folder, unitOf(name))) })
}

// Available also finds what systemd has yet to read, so that looking never needs a reload.
func (s Systemd) Available(ctx context.Context, name string) (bool, error) {
	if isOnDisk(name) {
		return true, nil
	}
	state, err := s.property(ctx, name, "LoadState")
	return state != "not-found", err
}

// Names lists units and init scripts.
func (Systemd) Names(context.Context) ([]string, error) {
	names := scriptNames()
	for _, folder := range unitFolders {
		entries, _ := os.ReadDir(folder) // most machines lack some of them
		for _, entry := range entries {
			if isUnit(entry.Name()) {
				names = append(names, nameOf(entry.Name()))
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}

// isTemplate reports whether a name, such as getty@, is only the pattern of other units.
func isTemplate(name string) bool { return strings.Contains(unitOf(name), "@.") }

// Activity implements Manager.
func (s Systemd) Activity(ctx context.Context, name string) (Activity, error) {
	if isTemplate(name) {
		return Stopped, nil
	}
	switch state, err := s.property(ctx, name, "ActiveState"); {
	case err != nil || state == "inactive" || state == "failed":
		return Stopped, err
	case state == "active" || state == "reloading" || state == "refreshing":
		return Running, nil
	}
	return Unsettled, nil
}

// Boot implements Manager.
func (s Systemd) Boot(ctx context.Context, name string) (Boot, error) {
	name, err := s.resolve(ctx, name)
	if err != nil {
		return Disabled, err
	}
	state, err := fileState(ctx, name)
	if err != nil {
		return Disabled, err
	}

	switch state {
	case "enabled", "alias":
		return Enabled, nil
	case "static", "generated":
		return Fixed, nil
	case "indirect":
		return indirectBoot(ctx, name)
	case "enabled-runtime":
		if isWantedByGenerator(name) {
			return Enabled, nil
		}
		return Disabled, nil
	case "transient": // it ends with this boot
		return Disabled, nil
	case "disabled", "linked", "linked-runtime", "masked", "masked-runtime", "not-found":
		return Disabled, nil
	}
	return Disabled, fmt.Errorf("systemctl is-enabled says %q of %s", state, name)
}

// isWantedByGenerator tells the links that a generator makes at every boot, as for rc-local, from those of enable --runtime.
func isWantedByGenerator(name string) bool {
	folders, _ := filepath.Glob("/run/systemd/generator*/*") // only a bad pattern fails
	return slices.ContainsFunc(folders, func(folder string) bool {
		if kind := filepath.Ext(folder); kind != ".wants" && kind != ".requires" {
			return false
		}
		_, err := os.Lstat(filepath.Join(folder, unitOf(name)))
		return err == nil
	})
}

// fileState returns the answer of is-enabled, whose exit status does not tell "no" from a failure.
func fileState(ctx context.Context, name string) (string, error) {
	output, err := systemctl(ctx, name, "is-enabled")
	if words := strings.Fields(output); len(words) > 0 {
		return words[len(words)-1], nil
	}
	if exit, ok := errors.AsType[*systool.ExitError](err); ok && strings.Contains(exit.Message, "No such file") {
		return "not-found", nil // before systemd 253
	}
	return "", err
}

// indirectBoot judges a unit that is enabled under another name, or that only stands for the units in its Also lines.
func indirectBoot(ctx context.Context, name string) (Boot, error) {
	if isTemplate(name) {
		return Enabled, nil
	}
	text, err := systemctl(ctx, name, "cat")
	if err != nil {
		return Disabled, err
	}

	var others []string
	for line := range strings.Lines(text) {
		key, units, _ := strings.Cut(line, "=")
		if strings.TrimSpace(key) == "Also" {
			others = append(others, strings.Fields(units)...)
		}
	}
	if len(others) == 0 {
		return Enabled, nil
	}

	boot := Fixed
	for _, other := range others {
		state, err := fileState(ctx, other)
		switch {
		case err != nil || state == "enabled":
			return Enabled, err
		case state == "disabled" || state == "enabled-runtime":
			boot = Disabled
		}
	}
	return boot, nil
}

// resolve returns the unit behind an alias, which systemctl would neither enable nor judge.
func (s Systemd) resolve(ctx context.Context, name string) (string, error) {
	if isTemplate(name) {
		return name, nil
	}
	return s.property(ctx, name, "Id")
}

// SetBoot implements Manager.
func (s Systemd) SetBoot(ctx context.Context, name string, enabled bool) error {
	name, err := s.resolve(ctx, name)
	if err == nil && enabled {
		_, err = systemctl(ctx, name, "enable")
	} else if err == nil {
		_, err = systemctl(ctx, name, "disable")
	}
	return err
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

// Hosts implements Manager.
func (s Systemd) Hosts(ctx context.Context, name string) (bool, error) {
	group, err := s.property(ctx, name, "ControlGroup")
	if group == "" {
		return false, err
	}
	lines, err := linefile.Lines("/proc/self/cgroup")
	return slices.ContainsFunc(lines, func(line string) bool { return strings.Contains(line+"/", ":"+group+"/") }), err
}

// RunningNames lists the units that have a process.
func (Systemd) RunningNames(ctx context.Context) ([]string, error) {
	return listUnits(ctx, "list-units", "--plain", "--state=running")
}

// NamesWithState lists the units whose files are enabled, disabled or static, and the init scripts that are.
func (Systemd) NamesWithState(ctx context.Context, state string) ([]string, error) {
	names, err := listUnits(ctx, "list-unit-files", "--state="+state)
	for _, script := range scriptNames() {
		hasUnit := slices.ContainsFunc(unitFolders, func(folder string) bool { return fileops.Exists(filepath.Join(folder, unitOf(script))) })
		if !hasUnit && state != "static" && hasStartLink(script) == (state == "enabled") {
			names = append(names, script)
		}
	}
	slices.Sort(names)
	return names, err
}

func listUnits(ctx context.Context, args ...string) (names []string, err error) {
	output, err := systool.Run(ctx, append([]string{"systemctl", "--full", "--no-legend", "--no-pager"}, args...)...)
	if exit, ok := errors.AsType[*systool.ExitError](err); ok && exit.Message == "" { // it found none
		return nil, nil
	}
	for line := range strings.Lines(output) {
		if unit, _, _ := strings.Cut(strings.TrimSpace(line), " "); isUnit(unit) && filepath.Ext(unit) != ".scope" {
			names = append(names, nameOf(unit))
		}
	}
	slices.Sort(names)
	return names, err
}

func isMasked(name string, runtime bool) bool {
	folder := adminUnits
	if runtime {
		folder = runtimeUnits
	}
	target, _ := os.Readlink(filepath.Join(folder, unitOf(name)))
	return target == "/dev/null"
}

func setMask(ctx context.Context, name string, masked, runtime bool) error {
	args := []string{"unmask"}
	if masked {
		args = []string{"mask"}
	}
	if runtime {
		// It would make the folder by which everything tells that systemd runs.
		if !systool.SystemdRuns() {
			return errors.New("a runtime mask needs systemd to be running")
		}
		args = append(args, "--runtime")
	}
	_, err := systemctl(ctx, name, args...)
	return err
}
