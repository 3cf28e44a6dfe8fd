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

func uptodate(r *request) (state.Plan, error) {
	const settled = "System is already up-to-date"

	// The state's name is only a label. An empty list names no package, and does not mean all.
	var chosen []string
	if r.Has("pkgs") {
		if !value.Truth(r.Value("pkgs")) {
			return state.Unchanged(settled), nil
		}
		packages, err := r.packages()
		if err == nil {
			chosen, err = OnlyNames(packages)
		}
		if err != nil {
			return state.Plan{}, err
		}
	}

	if r.Bool("refresh") {
		if err := r.refresh(); err != nil {
			return state.Plan{}, err
		}
	}
	upgrades, err := r.manager.Upgrades(chosen)
	if err != nil || len(upgrades) == 0 {
		return state.Unchanged(settled), err
	}
	inventory, err := r.manager.Inventory()
	if err != nil {
		return state.Plan{}, err
	}

	due, expected := slices.Sorted(maps.Keys(upgrades)), value.NewDict()
	for _, name := range due {
		expected.Set(name, pkgmgr.Change(strings.Join(inventory.Installed[name], ","), upgrades[name]))
	}
	if len(chosen) > 0 {
		chosen = due
	}
	return state.Change("System update will be performed", expected, func() (state.Report, error) {
		changes, err := r.manager.Upgrade(chosen)
		if err == nil && !r.Bool("downloadonly") && !r.Bool("download_only") {
			err = r.confirmUpgraded(slices.DeleteFunc(slices.Clone(due), changes.Has))
		}
		return state.Done("Upgrade ran successfully", changes), err
	}), nil
}

// confirmUpgraded fails if a package that did not change is still due. dnf succeeds when it skips what it cannot solve.
func (r *request) confirmUpgraded(unchanged []string) error {
	if len(unchanged) == 0 {
		return nil
	}
	left, err := r.manager.Upgrades(unchanged)
	if len(left) > 0 {
		return fmt.Errorf("these packages were not upgraded: %s", list(slices.Sorted(maps.Keys(left))))
	}
	return err
}
