package pkgmgr

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/brinemesh/brine/internal/lang/value"
)

// Manager is the system's package manager, as one piece of work uses it.
type Manager struct {
	Kind Kind
	Matcher

	provider provider
	tool     *tool
	cache    *Cache
}

// New returns the machine's package manager. It runs every tool under ctx.
func New(ctx context.Context, machine Machine, options Options, cache *Cache) *Manager {
	m := &Manager{
		Kind:    machine.Kind,
		Matcher: Matcher{Order: machine.Kind.Order(), IgnoreEpoch: options.IgnoreEpoch},
		tool:    &tool{Options: options, ctx: ctx, machine: machine},
		cache:   cache,
	}

	switch machine.Kind {
	case Apt:
		m.provider = newApt(m.tool, m.Inventory)
	case DNF:
		m.provider = newDNF(m.tool)
	case Zypper:
		m.provider = newZypper(m.tool)
	case Apk:
		m.provider = newApk(m.tool, m.Inventory)
	}
	return m
}

// Package checks a package's name, and returns it as the Inventory spells it.
func (m *Manager) Package(name string) (Wanted, error) {
	wanted := Wanted{Name: name}
	if m.Kind == Apk {
		wanted.Name, wanted.Tag = cutTag(name)
	} else if !m.tool.KeepArch {
		wanted.Name = m.provider.normalize(name)
	}
	return wanted, CheckName(name)
}

// Refresh fetches the repositories' lists, and returns the tool's report.
func (m *Manager) Refresh() (value.Value, error) {
	m.cache.refreshing.Lock()
	defer m.cache.refreshing.Unlock()
	return m.refreshLocked()
}

// RefreshOnce is Refresh, unless the job has tried that already.
func (m *Manager) RefreshOnce() error {
	m.cache.refreshing.Lock()
	defer m.cache.refreshing.Unlock()

	if m.cache.refreshed {
		return nil
	}
	_, err := m.refreshLocked()
	return err
}

func (m *Manager) refreshLocked() (value.Value, error) {
	m.cache.refreshed = true
	report, err := m.provider.refresh()
	if err != nil {
		return nil, fmt.Errorf("refresh the package lists: %w", err)
	}
	return report, nil
}

// RepositoriesChanged makes the next RefreshOnce refresh.
func (m *Manager) RepositoriesChanged() {
	m.cache.refreshing.Lock()
	defer m.cache.refreshing.Unlock()
	m.cache.refreshed = false
}

// Available returns what the repositories have under these names, newest version first.
func (m *Manager) Available(names []string) (map[string]Available, error) {
	if len(names) == 0 {
		return nil, nil
	}

	found, err := m.provider.search(names)
	if err != nil {
		return nil, fmt.Errorf("search the repositories: %w", err)
	}
	for _, available := range found {
		slices.SortFunc(available.Versions, func(a, b string) int { return m.Order(b, a) })
	}
	return found, nil
}

// Candidates returns the version that the package manager would choose for each package that it knows.
// That need not be the highest: priorities, pins and tags come first.
func (m *Manager) Candidates(packages []Wanted) (map[string]string, error) {
	if len(packages) == 0 {
		return nil, nil
	}
	inventory, err := m.Inventory()
	if err != nil {
		return nil, err
	}
	candidates, err := m.provider.candidates(packages)
	if err != nil {
		return nil, fmt.Errorf("search the repositories: %w", err)
	}

	// A tool may leave out a package that is up to date.
	for _, wanted := range packages {
		installed := inventory.Installed[wanted.Name]
		if candidates[wanted.Name] == "" && len(installed) > 0 {
			candidates[wanted.Name] = installed[len(installed)-1]
		}
	}
	return candidates, nil
}

// Newer returns the candidates of those packages that are missing, or installed in an older version.
func (m *Manager) Newer(packages []Wanted) (map[string]string, error) {
	inventory, err := m.Inventory()
	if err != nil {
		return nil, err
	}

	candidates, err := m.Candidates(packages)
	maps.DeleteFunc(candidates, func(name, candidate string) bool {
		return !m.isNewer(candidate, inventory.Installed[name])
	})
	return candidates, err
}

func (m *Manager) isNewer(candidate string, installed []string) bool {
	return !slices.ContainsFunc(installed, func(version string) bool { return m.Order(version, candidate) >= 0 })
}

// Upgrades returns the versions that Upgrade would install of the named packages, or of all if there are none.
func (m *Manager) Upgrades(names []string) (map[string]string, error) {
	inventory, err := m.Inventory()
	if err != nil {
		return nil, err
	}
	held, err := m.Holds()
	if err != nil {
		return nil, err
	}

	eligible := slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		return inventory.Installed[name] == nil || slices.Contains(held, name)
	})
	if len(names) > 0 && len(eligible) == 0 { // to the tool, no names would mean all packages
		return nil, nil
	}

	upgrades, err := m.provider.upgrades(eligible)
	if err != nil {
		return nil, fmt.Errorf("list the upgrades: %w", err)
	}

	// Some tools list every upgrade, whatever they were asked.
	maps.DeleteFunc(upgrades, func(name, _ string) bool {
		isUnasked := len(names) > 0 && !slices.Contains(eligible, name)
		return isUnasked || slices.Contains(held, name)
	})
	return upgrades, nil
}

// Knows reports whether the package manager has a record of a package. Only such a one can be held or released.
func (m *Manager) Knows(name string) (bool, error) {
	inventory, err := m.Inventory()
	if err != nil {
		return false, err
	}
	if inventory.Installed[name] != nil || inventory.Removed[name] != nil || inventory.Broken[name] != nil {
		return true, nil
	}

	if m.Kind == Apt { // its holds are kept by dpkg, which knows nothing of repositories
		return false, nil
	}
	found, err := m.Available([]string{name})
	return len(found) > 0, err
}

// Holds returns the names of the held packages.
func (m *Manager) Holds() ([]string, error) { return m.provider.holds() }

// SetHold holds packages at their versions, or releases them.
func (m *Manager) SetHold(names []string, held bool) error {
	if len(names) == 0 {
		return nil
	}
	defer m.forgetInventory()
	return m.provider.setHold(names, held)
}

// Owner returns the package that a path belongs to, or "".
func (m *Manager) Owner(path string) (string, error) { return m.provider.owner(path) }

// Files returns the paths of an installed package.
func (m *Manager) Files(name string) ([]string, error) { return m.provider.files(name) }

// Describe returns the details of an installed package.
func (m *Manager) Describe(name string) (*value.Dict, error) { return m.provider.describe(name) }
