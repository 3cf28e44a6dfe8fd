package pkg

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/host/pkgmgr"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/state"
)

type uptodateArgs struct {
	Name    string      `arg:"name" doc:"only a label"`
	Refresh bool        `arg:"refresh=False" doc:"fetch the package lists first"`
	Pkgs    value.Value `arg:"pkgs=None" doc:"a list of the only packages to upgrade"`
	advisoryArgs
	stateArgs
}

func uptodate(_ *state.Call, b backend, a uptodateArgs) (state.Plan, error) {
	upToDate := state.Unchanged("System is already up-to-date")

	// An empty list names no package, and does not mean all.
	if !value.IsNone(a.Pkgs) && !value.Truth(a.Pkgs) {
		return upToDate, nil
	}
	chosen, err := selection{pkgs: a.Pkgs}.upgradeNames(b)
	if err != nil {
		return state.Plan{}, err
	}

	if a.Refresh {
		if _, err := b.Refresh(); err != nil {
			return state.Plan{}, err
		}
	}
	upgrades, err := b.Upgrades(chosen)
	if err != nil {
		return state.Plan{}, err
	}
	if len(upgrades) == 0 {
		return upToDate, nil
	}

	inventory, err := b.Inventory()
	if err != nil {
		return state.Plan{}, err
	}
	due, expected := slices.Sorted(maps.Keys(upgrades)), value.NewDict()
	for _, name := range due {
		expected.Set(name, pkgmgr.Change(strings.Join(inventory.Installed[name], ","), upgrades[name]))
	}

	// Naming a package that is missing or held would make the tool fail, or change it.
	if len(chosen) > 0 {
		chosen = due
	}

	return state.Change("System update will be performed", expected, func() (state.Report, error) {
		changes, err := b.Upgrade(chosen)
		report := state.Done("Upgrade ran successfully", changes)
		if err != nil || a.onlyDownloads() {
			return report, err
		}
		return report, confirmUpgraded(b, slices.DeleteFunc(slices.Clone(due), changes.Has))
	}), nil
}

// confirmUpgraded fails if a package that did not change is still due. dnf succeeds when it skips what it cannot solve.
func confirmUpgraded(b backend, unchanged []string) error {
	if len(unchanged) == 0 {
		return nil
	}

	left, err := b.Upgrades(unchanged)
	if err != nil || len(left) == 0 {
		return err
	}
	return fmt.Errorf("these packages were not upgraded: %s", commaJoined(slices.Sorted(maps.Keys(left))))
}
