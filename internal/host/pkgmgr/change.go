package pkgmgr

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/lang/value"
)

// Change returns one entry of a report of changes.
func Change(before, after string) *value.Dict {
	return value.NewDict().Set("old", value.Str(before)).Set("new", value.Str(after))
}

func differences(before, after map[string][]string) *value.Dict {
	names := slices.AppendSeq(slices.Collect(maps.Keys(before)), maps.Keys(after))
	slices.Sort(names)

	changes := value.NewDict()
	for _, name := range names {
		if !slices.Equal(before[name], after[name]) {
			changes.Set(name, Change(strings.Join(before[name], ","), strings.Join(after[name], ",")))
		}
	}
	return changes
}

// trackChanges runs work, and returns how the installed packages changed, even if it failed.
func (m *Manager) trackChanges(work func(before *Inventory) error) (*value.Dict, error) {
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

// Removable returns those of the packages that Remove would act on.
func (m *Manager) Removable(packages []Wanted, purge bool) ([]Wanted, error) {
	inventory, err := m.Inventory()
	if err != nil {
		return nil, err
	}
	return m.Present(inventory, packages, purge)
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
	changes, failure := m.trackChanges(func(before *Inventory) error {
		removedBefore = before.Removed
		return m.provider.remove(names, purge)
	})
	if failure == nil {
		failure = m.confirmRemoved(packages, purge)
	}

	if !purge || m.Kind != Apt {
		return changes, failure
	}

	// Only apt tracks the configuration files that a removal leaves, so only its report has that second half.
	after, err := m.Inventory()
	failedAtOnce := failure != nil && changes.Len() == 0
	if err != nil || failedAtOnce {
		return changes, cmp.Or(failure, err)
	}
	return value.NewDict().Set("removed", differences(removedBefore, after.Removed)).Set("installed", changes), failure
}

// confirmRemoved looks again: apk succeeds when it keeps a package that another needs, and yum when it skips one.
func (m *Manager) confirmRemoved(packages []Wanted, purge bool) error {
	left, err := m.Removable(packages, purge)
	if len(left) > 0 {
		return fmt.Errorf("%s reported success, but did not remove %s", m.Kind, strings.Join(Names(left), ", "))
	}
	return err
}

// Upgrade upgrades the named packages, or all if there are none, and returns the changes.
func (m *Manager) Upgrade(names []string) (*value.Dict, error) {
	return m.trackChanges(func(*Inventory) error { return m.provider.upgrade(names) })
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
	_, err := m.tool.output(args...)
	return err
}
