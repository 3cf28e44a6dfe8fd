package pkgmgr

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/lang/value"
)

// Install installs, upgrades or downgrades packages in one go, and returns the changes.
// With the option OnlyUpgrade it passes over those that are missing.
func (m *Manager) Install(packages []Wanted) (*value.Dict, error) {
	r, err := m.newResolver(packages)
	if err != nil {
		return nil, err
	}

	var targets []target
	changes, err := m.trackChanges(func(before *Inventory) (err error) {
		targets, err = r.targets(packages, before)
		if err != nil {
			return err
		}
		return m.installDespiteHolds(targets)
	})
	if err != nil || m.tool.DownloadOnly {
		return changes, err
	}

	// A reinstallation leaves the version as it was, so the inventories do not show it.
	for _, t := range targets {
		if t.reinstall && !changes.Has(t.name) {
			changes.Set(t.name, Change(t.version, t.version))
		}
	}
	return changes, m.confirm(targets)
}

// confirm checks that the versions have arrived, since a tool may skip a package and still succeed.
// A target without a version may be a virtual name or a pattern, which only the tool can judge.
func (m *Manager) confirm(targets []target) error {
	inventory, err := m.Inventory()
	if err != nil {
		return err
	}

	var missing []string
	for _, t := range targets {
		isWanted := func(version string) bool { return m.Order(version, t.version) == 0 }
		if t.version != "" && !slices.ContainsFunc(inventory.Installed[t.name], isWanted) {
			missing = append(missing, t.name+" "+t.version)
		}
	}
	if len(missing) > 0 {
		return fmt.Errorf("%s reported success, but did not install %s", m.Kind, strings.Join(missing, ", "))
	}
	return nil
}

// resolver turns the packages of one installation into targets with exact versions.
type resolver struct {
	*Manager
	// available covers the packages that are wanted by number.
	available map[string]Available
	// candidates covers those that leave a choice of versions.
	candidates map[string]string
}

// newResolver asks the tool about all the packages at once, since each query is slow.
func (m *Manager) newResolver(packages []Wanted) (resolver, error) {
	var undecided, numbered []Wanted
	for _, wanted := range packages {
		if wanted.Version == Latest {
			undecided = append(undecided, wanted)
		} else if wanted.Version != "" && wanted.File == "" {
			numbered = append(numbered, wanted)
		}
	}

	inventory, err := m.Inventory()
	if err != nil {
		return resolver{}, err
	}
	available, err := m.Available(Names(numbered))
	if err != nil {
		return resolver{}, err
	}

	// Where several versions fit, the tool's own candidate is the first choice.
	r := resolver{Manager: m, available: available}
	for _, wanted := range numbered {
		matching, err := r.matching(wanted, inventory.Installed[wanted.Name])
		if err != nil {
			return resolver{}, err
		}
		if len(matching) > 1 {
			undecided = append(undecided, wanted)
		}
	}

	r.candidates, err = m.Candidates(undecided)
	return r, err
}

// matching returns the versions, available or installed, that meet a Wanted's conditions.
func (r resolver) matching(wanted Wanted, installed []string) ([]string, error) {
	known := slices.Concat(r.available[wanted.Name].Versions, installed)
	slices.Sort(known)
	return r.Matching(slices.Compact(known), wanted.Version, false)
}

// targets leaves out the packages that need no installation.
func (r resolver) targets(packages []Wanted, inventory *Inventory) ([]target, error) {
	var targets []target
	for _, wanted := range packages {
		installed := inventory.Installed[wanted.Name]
		if r.tool.OnlyUpgrade && installed == nil {
			continue
		}

		t, err := r.target(wanted, installed)
		if err != nil {
			return nil, err
		}
		t.reinstall = slices.Contains(installed, t.version)
		t.downgrade = t.version != "" && len(installed) > 0 && r.Order(t.version, installed[0]) < 0

		if !t.reinstall || r.tool.Reinstall {
			targets = append(targets, t)
		}
	}

	return targets, nil
}

// target returns what a Wanted stands for.
func (r resolver) target(wanted Wanted, installed []string) (t target, err error) {
	t = target{name: wanted.Name, tag: wanted.Tag}
	switch {
	case wanted.File != "":
		t.file, t.version = wanted.File, wanted.Version
	case wanted.Version == Latest:
		t.version, t.newest = r.candidates[wanted.Name], true
		if !r.isNewer(t.version, installed) { // the latest is never a downgrade
			t.version = installed[len(installed)-1]
		}
	case wanted.Version != "":
		t.version, err = r.version(wanted, installed)
	case r.tool.Reinstall && len(installed) > 0:
		t.version, t.newest = installed[len(installed)-1], true
	}

	return t, err
}

// version returns the tool's choice among the versions that meet a Wanted's conditions.
func (r resolver) version(wanted Wanted, installed []string) (string, error) {
	available := r.available[wanted.Name]
	matching, err := r.matching(wanted, installed)
	switch {
	case err != nil:
		return "", err
	case len(matching) == 0:
		listed := cmp.Or(strings.Join(available.Versions, ", "), "none")
		return "", fmt.Errorf("no version of %s matches '%s' (available: %s)", wanted.Name, wanted.Version, listed)
	case len(matching) == 1:
		return matching[0], nil
	case slices.Contains(matching, r.candidates[wanted.Name]):
		return r.candidates[wanted.Name], nil
	}

	return r.provider.prefer(wanted.Name, available, matching)
}

// Inspect returns the package that a file holds, as Install takes it. The path must end in [Kind.FileSuffix].
func (m *Manager) Inspect(path string) (Wanted, error) {
	name, version, err := m.provider.inspect(path)
	return Wanted{Name: name, Version: version, File: path}, err
}

// installDespiteHolds lifts the targets' holds for as long as it takes. On apt Salt does so unasked,
// and on apk every installation of an exact version is a hold.
func (m *Manager) installDespiteHolds(targets []target) error {
	if len(targets) == 0 {
		return nil
	}

	holds, err := m.Holds()
	if err != nil {
		return err
	}
	var held []string
	for _, t := range targets {
		if slices.Contains(holds, t.name) {
			held = append(held, t.name)
		}
	}

	if len(held) > 0 && !m.tool.UpdateHolds && (m.Kind == DNF || m.Kind == Zypper) {
		return fmt.Errorf("these packages are held, and update_holds is not set: %s", strings.Join(held, ", "))
	}
	if provider, isApt := m.provider.(apt); isApt && len(held) > 0 {
		return provider.installHeld(targets, held)
	}

	// The holds return even if the installation fails.
	if err := m.SetHold(held, false); err != nil {
		return err
	}
	failure := m.provider.install(targets)
	if err := m.SetHold(held, true); err != nil {
		return errors.Join(failure, fmt.Errorf("hold %s again: %w", strings.Join(held, ", "), err))
	}
	return failure
}
