package pkgmgr

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/fetch"
	"github.com/brinemesh/brine/internal/fileops"
	"github.com/brinemesh/brine/internal/value"
)

// Change returns one entry of a report of changes.
func Change(before, after string) *value.Dict {
	return value.NewDict().Set("old", value.Str(before)).Set("new", value.Str(after))
}

func differences(before, after map[string][]string) *value.Dict {
	changes := value.NewDict()
	names := slices.AppendSeq(slices.Collect(maps.Keys(before)), maps.Keys(after))
	slices.Sort(names)
	for _, name := range names {
		if !slices.Equal(before[name], after[name]) {
			changes.Set(name, Change(strings.Join(before[name], ","), strings.Join(after[name], ",")))
		}
	}
	return changes
}

// observe runs work, and returns how the installed packages changed, even if it failed.
func (m *Manager) observe(work func(before *Inventory) error) (*value.Dict, error) {
	before, err := m.Inventory()
	if err != nil {
		return nil, err
	}
	failure := work(before)
	m.forgetInventory()
	after, err := m.Inventory()
	if err != nil {
		return nil, cmp.Or(failure, err)
	}
	return differences(before.Installed, after.Installed), failure
}

// Inspect fetches a package file, and returns its name and version.
func (m *Manager) Inspect(source string) (name, version string, err error) {
	t, cleanUp, err := m.fileTarget(source)
	cleanUp()
	return t.name, t.version, err
}

func (m *Manager) fileTarget(source string) (t target, cleanUp func(), err error) {
	cleanUp = func() {}
	file, err := fetch.Get(m.tool.call, fetch.Request{URL: source, Saltenv: m.tool.Saltenv, Insecure: m.tool.Insecure})
	if err == nil {
		t.file, err = file.Path()
	}
	if err != nil {
		return t, cleanUp, err
	}
	// The tools tell a file from a name by its suffix.
	if suffix := map[Kind]string{Apt: ".deb", DNF: ".rpm", Zypper: ".rpm", Apk: ".apk"}[m.Kind]; !strings.HasSuffix(t.file, suffix) {
		content, err := file.Open()
		if err != nil {
			return t, cleanUp, err
		}
		defer content.Close()
		if t.file, err = fileops.Spool("", suffix, content); err != nil {
			return t, cleanUp, err
		}
		cleanUp = func() { _ = os.Remove(t.file) }
	}
	if t.name, t.version, err = m.provider.inspect(t.file); err != nil {
		err = fmt.Errorf("read the package file %s: %w", fetch.Redact(source), err)
	}
	return t, cleanUp, err
}

// choose picks the version that a Wanted stands for.
func (m *Manager) choose(wanted Wanted, offer Offer, installed []string) (target, error) {
	t := target{name: wanted.Name}
	if wanted.Version == "" && m.tool.Reinstall && len(installed) > 0 {
		t.version, t.newest = installed[len(installed)-1], true
		return t, nil
	}
	if wanted.Version == "" || wanted.Version == Latest {
		t.version, t.newest = offer.Candidate, wanted.Version == Latest
		return t, nil
	}
	matching, err := m.Matching(slices.Concat(offer.Versions, installed), wanted.Version, false)
	switch {
	case err != nil:
		return t, err
	case len(matching) == 0:
		return t, fmt.Errorf("no version of %s matches '%s' (available: %s)", wanted.Name, wanted.Version, cmp.Or(strings.Join(offer.Versions, ", "), "none"))
	case slices.Contains(matching, offer.Candidate):
		t.version = offer.Candidate
	default:
		t.version = slices.MaxFunc(matching, m.Order())
	}
	return t, nil
}

// Install installs, upgrades or downgrades packages in one go, and returns the changes.
func (m *Manager) Install(packages []Wanted) (*value.Dict, error) {
	offers, err := m.Offers(Names(slices.DeleteFunc(slices.Clone(packages), func(w Wanted) bool { return w.Version == "" })))
	if err != nil {
		return nil, err
	}
	var targets []target
	changes, err := m.observe(func(before *Inventory) (err error) {
		for _, wanted := range packages {
			var t target
			if wanted.Source == "" {
				t, err = m.choose(wanted, offers[wanted.Name], before.Installed[wanted.Name])
			} else {
				var cleanUp func()
				t, cleanUp, err = m.fileTarget(wanted.Source)
				defer cleanUp()
			}
			if err != nil {
				return err
			}
			installed := before.Installed[t.name]
			t.reinstall = slices.Contains(installed, t.version)
			t.downgrade = t.version != "" && len(installed) > 0 && m.Order()(t.version, installed[0]) < 0
			if !t.reinstall || m.tool.Reinstall {
				targets = append(targets, t)
			}
		}
		return m.installDespiteHolds(targets)
	})
	for _, t := range targets {
		if t.reinstall && err == nil && !changes.Has(t.name) {
			changes.Set(t.name, Change(t.version, t.version))
		}
	}
	return changes, err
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

// Removable returns those of the packages that Remove would act on.
func (m *Manager) Removable(packages []Wanted, purge bool) ([]Wanted, error) {
	inventory, err := m.Inventory()
	if err != nil {
		return nil, err
	}
	var present []Wanted
	for _, wanted := range packages {
		versions := slices.Concat(inventory.Installed[wanted.Name], inventory.Broken[wanted.Name])
		if purge {
			versions = append(versions, inventory.Removed[wanted.Name]...)
		}
		matching, err := m.Matching(versions, wanted.Version, false)
		if err != nil {
			return nil, err
		}
		if len(matching) > 0 && len(matching) == len(versions) {
			present = append(present, Wanted{Name: wanted.Name})
			continue
		}
		for _, version := range matching {
			present = append(present, Wanted{Name: wanted.Name, Version: version})
		}
	}
	return present, nil
}

// Remove removes packages, and returns the changes. A purge on apt reports them under "installed" and "removed".
func (m *Manager) Remove(packages []Wanted, purge bool) (*value.Dict, error) {
	present, err := m.Removable(packages, purge)
	if err != nil || len(present) == 0 {
		return value.NewDict(), err
	}
	names := Names(present)
	for i, wanted := range present {
		if wanted.Version != "" { // one of several that rpm holds
			names[i] = rpmSpec(wanted.Name, wanted.Version)
		}
	}
	var removedBefore map[string][]string
	changes, failure := m.observe(func(before *Inventory) error {
		removedBefore = before.Removed
		return m.provider.remove(names, purge)
	})
	if !purge || m.Kind != Apt {
		return changes, failure
	}
	after, err := m.Inventory()
	if err != nil || failure != nil && changes.Len() == 0 {
		return changes, cmp.Or(failure, err)
	}
	return value.NewDict().Set("removed", differences(removedBefore, after.Removed)).Set("installed", changes), failure
}

// Upgrade upgrades the named packages, or all if there are none, and returns the changes.
func (m *Manager) Upgrade(names []string) (*value.Dict, error) {
	return m.observe(func(*Inventory) error { return m.provider.upgrade(names) })
}

// Unneeded returns the packages that were installed only for others that have gone.
func (m *Manager) Unneeded() ([]string, error) {
	lister, ok := m.provider.(interface{ unneeded() ([]string, error) })
	if !ok {
		return nil, fmt.Errorf("brine cannot list unneeded packages with %s", m.Kind)
	}
	return lister.unneeded()
}

// Run runs a command that changes the package manager's settings, waiting for its lock.
func (m *Manager) Run(args ...string) error {
	_, err := m.tool.ask(args...)
	return err
}
