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
	choices, err := m.lookUp(packages)
	if err != nil {
		return nil, err
	}

	var targets []target
	changes, err := m.observe(func(before *Inventory) error {
		for _, wanted := range packages {
			installed := before.Installed[wanted.Name]
			if m.tool.OnlyUpgrade && installed == nil {
				continue
			}
			t, err := choices.target(wanted, installed)
			if err != nil {
				return err
			}

			t.reinstall = slices.Contains(installed, t.version)
			t.downgrade = t.version != "" && len(installed) > 0 && m.Order(t.version, installed[0]) < 0
			if !t.reinstall || m.tool.Reinstall {
				targets = append(targets, t)
			}
		}
		return m.installDespiteHolds(targets)
	})
	if err != nil || m.tool.DownloadOnly {
		return changes, err
	}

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

// chooser holds what the tool has said about the packages of one installation.
type chooser struct {
	*Manager
	// offers covers the packages that are wanted by number, and candidates those that leave a choice of versions.
	candidates map[string]string
	offers     map[string]Offer
}

func (m *Manager) lookUp(packages []Wanted) (chooser, error) {
	var open, numbered []Wanted
	for _, wanted := range packages {
		if wanted.Version == Latest {
			open = append(open, wanted)
		} else if wanted.Version != "" && wanted.File == "" {
			numbered = append(numbered, wanted)
		}
	}

	inventory, err := m.Inventory()
	if err != nil {
		return chooser{}, err
	}
	offers, err := m.Offers(Names(numbered))
	if err != nil {
		return chooser{}, err
	}

	c := chooser{Manager: m, offers: offers}
	for _, wanted := range numbered {
		matching, err := c.matching(wanted, inventory.Installed[wanted.Name])
		if err != nil {
			return chooser{}, err
		}
		if len(matching) > 1 {
			open = append(open, wanted)
		}
	}
	c.candidates, err = m.Candidates(open)
	return c, err
}

// matching returns the versions, on offer or installed, that meet a Wanted's conditions.
func (c chooser) matching(wanted Wanted, installed []string) ([]string, error) {
	known := slices.Concat(c.offers[wanted.Name].Versions, installed)
	slices.Sort(known)
	return c.Matching(slices.Compact(known), wanted.Version, false)
}

// target returns what a Wanted stands for.
func (c chooser) target(wanted Wanted, installed []string) (t target, err error) {
	t = target{name: wanted.Name, tag: wanted.Tag}
	switch {
	case wanted.File != "":
		t.file, t.version = wanted.File, wanted.Version
	case wanted.Version == Latest:
		t.version, t.newest = c.candidates[wanted.Name], true
		if !c.isNewer(t.version, installed) { // the latest is never a downgrade
			t.version = installed[len(installed)-1]
		}
	case wanted.Version != "":
		t.version, err = c.version(wanted, installed)
	case c.tool.Reinstall && len(installed) > 0:
		t.version, t.newest = installed[len(installed)-1], true
	}
	return t, err
}

// version returns the tool's choice among the versions that meet a Wanted's conditions.
func (c chooser) version(wanted Wanted, installed []string) (string, error) {
	offer := c.offers[wanted.Name]
	matching, err := c.matching(wanted, installed)
	switch {
	case err != nil:
		return "", err
	case len(matching) == 0:
		available := cmp.Or(strings.Join(offer.Versions, ", "), "none")
		return "", fmt.Errorf("no version of %s matches '%s' (available: %s)", wanted.Name, wanted.Version, available)
	case len(matching) == 1:
		return matching[0], nil
	case slices.Contains(matching, c.candidates[wanted.Name]):
		return c.candidates[wanted.Name], nil
	}
	return c.provider.prefer(wanted.Name, offer, matching)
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

	if err := m.SetHold(held, false); err != nil {
		return err
	}
	failure := m.provider.install(targets)
	if err := m.SetHold(held, true); err != nil {
		return errors.Join(failure, fmt.Errorf("hold %s again: %w", strings.Join(held, ", "), err))
	}
	return failure
}
