package services

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/host/systool"
)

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

// RunningNames lists the units that have a process.
func (Systemd) RunningNames(ctx context.Context) ([]string, error) {
	return listUnits(ctx, "list-units", "--plain", "--state=running")
}

// NamesWithBoot lists the units whose files are enabled, disabled or static, and the init scripts that are.
func (Systemd) NamesWithBoot(ctx context.Context, boot Boot) ([]string, error) {
	state := map[Boot]string{Enabled: "enabled", Disabled: "disabled", Fixed: "static"}[boot]
	names, err := listUnits(ctx, "list-unit-files", "--state="+state)
	if err != nil {
		return nil, err
	}

	for _, script := range scriptNames() {
		if boot != Fixed && !hasUnitFile(script) && hasStartLink(script) == (boot == Enabled) {
			names = append(names, script)
		}
	}
	slices.Sort(names)
	return names, nil
}

func listUnits(ctx context.Context, args ...string) ([]string, error) {
	output, err := systool.Run(ctx, append([]string{"systemctl", "--full", "--no-legend", "--no-pager"}, args...)...)
	if exit, ok := errors.AsType[*systool.ExitError](err); ok && exit.Message == "" { // it found none
		return nil, nil
	}
	if err != nil {
		return nil, err
	}

	var names []string
	for line := range strings.Lines(output) {
		unit, _, _ := strings.Cut(strings.TrimSpace(line), " ")
		if isUnit(unit) && filepath.Ext(unit) != ".scope" {
			names = append(names, nameOf(unit))
		}
	}
	slices.Sort(names)
	return names, nil
}
