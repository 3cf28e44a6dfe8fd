package services

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/host/systool"
)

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

// SetBoot implements Manager.
func (s Systemd) SetBoot(ctx context.Context, name string, enabled bool) error {
	name, err := s.resolve(ctx, name)
	if err != nil {
		return err
	}

	verb := "disable"
	if enabled {
		verb = "enable"
	}
	_, err = systemctl(ctx, name, verb)
	return err
}

// resolve returns the unit behind an alias, which systemctl would neither enable nor judge.
func (s Systemd) resolve(ctx context.Context, name string) (string, error) {
	if isTemplate(name) {
		return name, nil
	}
	return s.property(ctx, name, "Id")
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

// isWantedByGenerator tells the links that a generator makes at every boot, as for rc-local, from those of
// enable --runtime.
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

// indirectBoot judges a unit that is enabled under another name, or that only stands for the units in its Also lines.
func indirectBoot(ctx context.Context, name string) (Boot, error) {
	if isTemplate(name) {
		return Enabled, nil
	}
	others, err := alsoUnits(ctx, name)
	if err != nil {
		return Disabled, err
	}
	if len(others) == 0 {
		return Enabled, nil
	}

	boot := Fixed
	for _, other := range others {
		state, err := fileState(ctx, other)
		switch {
		case err != nil:
			return Disabled, err
		case state == "enabled":
			return Enabled, nil
		case state == "disabled" || state == "enabled-runtime":
			boot = Disabled
		}
	}
	return boot, nil
}

// alsoUnits returns the units in a unit's Also lines.
func alsoUnits(ctx context.Context, name string) ([]string, error) {
	text, err := systemctl(ctx, name, "cat")
	if err != nil {
		return nil, err
	}

	var others []string
	for line := range strings.Lines(text) {
		key, units, _ := strings.Cut(line, "=")
		if strings.TrimSpace(key) == "Also" {
			others = append(others, strings.Fields(units)...)
		}
	}
	return others, nil
}
