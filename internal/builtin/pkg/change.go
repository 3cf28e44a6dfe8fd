package pkg

import (
	"fmt"
	"slices"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/pkgmgr"
	"github.com/brinemesh/brine/internal/lang/value"
)

var changeFunctions = []function.Function{
	{
		Name: "pkg.refresh_db", Run: withManager(refreshDB, function.Positional("cache_valid_time", "failhard")),
		Doc: "Fetch the repositories' lists of packages.",
	},
	{
		Name: "pkg.install",
		Run: withManager(install, function.Positional(
			"name", "refresh", "fromrepo", "skip_verify", "debconf", "pkgs", "sources", "reinstall")),
		Doc: "Install packages, and return the old and new version of each that changed.",
	},
	{
		Name: "pkg.remove", Run: withManager(remove, function.Positional("name", "pkgs", "purge")),
		Doc: "Remove packages, and return the changes.",
	},
	{
		Name: "pkg.purge", Run: withManager(purge, function.Positional("name", "pkgs")),
		Doc: "Remove packages with their configuration files, and return the changes.",
	},
	{
		Name: "pkg.autoremove", Run: withManager(autoremove),
		Doc: "Remove the packages that were installed only for others that have gone, with apt or dnf.",
	},
	{
		Name: "pkg.upgrade", Run: withManager(upgrade, function.Positional("refresh", "dist_upgrade")),
		Doc: "Upgrade all packages, or the named ones, and return the changes.",
	},
	{Name: "pkg.hold", Run: withManager(hold), Doc: "Keep packages at their versions."},
	{Name: "pkg.unhold", Run: withManager(unhold), Doc: "Let held packages change again."},
}

// reportChanges names in an error the changes that were made before it.
func reportChanges(changes *value.Dict, err error) (value.Value, error) {
	if err != nil && changes.Len() > 0 {
		err = fmt.Errorf("%w\nThese changes were made: %s", err, value.Repr(changes))
	}
	return changes, err
}

type refreshArgs struct {
	FailHard bool               `arg:"failhard=False" doc:"fail if apt cannot reach a repository"`
	Force    function.Opt[bool] `arg:"force=None" doc:"False has zypper refresh only the lists that are stale"`
	commonArgs
}

func (a refreshArgs) addOptions(options *pkgmgr.Options) {
	options.FailHard = a.FailHard
	options.RefreshOnlyStale = !a.Force.Or(true)
}

func refreshDB(m *manager, _ refreshArgs) (value.Value, error) { return m.Refresh() }

type installArgs struct {
	Name    function.Opt[string] `arg:"name=None" doc:"the package, or several with commas between them"`
	Refresh bool                 `arg:"refresh=False" doc:"fetch the package lists first"`
	Debconf string               `arg:"debconf=None" doc:"a file of debconf answers to load first"`
	Pkgs    value.Value          `arg:"pkgs=None" doc:"a list of names, each perhaps with a version"`
	Sources value.Value          `arg:"sources=None" doc:"a list of names, each with the URL of its package file"`
	Version value.Value          `arg:"version=None" doc:"the version of name: exact, with a wildcard, a comparison, or latest"`
	_       function.NoEffect    `arg:"resolve_capabilities=False" doc:"the tools take a virtual name as it is"`
	commonArgs
}

func install(m *manager, a installArgs) (value.Value, error) {
	chosen := selection{name: a.Name.Value, version: a.Version, pkgs: a.Pkgs, sources: a.Sources}
	packages, err := chosen.required(m, a.Name.Set)
	if err != nil || len(packages) == 0 {
		return value.NewDict(), err
	}

	if err := m.refreshIf(a.Refresh); err != nil {
		return nil, err
	}
	if err := loadDebconf(m.call, a.Debconf, a.Saltenv); err != nil {
		return nil, err
	}
	return reportChanges(m.install(packages))
}

// loadDebconf loads a file of debconf answers, unless source is empty.
func loadDebconf(c *function.Call, source, saltenv string) error {
	if source == "" {
		return nil
	}
	_, err := c.Invoke("debconf.set_file", []value.Value{value.Str(source), value.Str(c.Saltenv(saltenv))}, nil)
	return err
}

type purgeArgs struct {
	Name    function.Opt[string] `arg:"name=None" doc:"the package, or several with commas between them"`
	Pkgs    value.Value          `arg:"pkgs=None" doc:"a list of names, each perhaps with a version"`
	Version value.Value          `arg:"version=None" doc:"remove name only if its version fits this"`
	commonArgs
}

type removeArgs struct {
	purgeArgs
	Purge bool `arg:"purge=False" doc:"remove the configuration files too"`
}

func remove(m *manager, a removeArgs) (value.Value, error) {
	packages, err := selection{name: a.Name.Value, version: a.Version, pkgs: a.Pkgs}.required(m, a.Name.Set)
	if err != nil {
		return nil, err
	}
	return reportChanges(m.Remove(packages, a.Purge))
}

func purge(m *manager, a purgeArgs) (value.Value, error) {
	return remove(m, removeArgs{purgeArgs: a, Purge: true})
}

type autoremoveArgs struct {
	ListOnly bool `arg:"list_only=False" doc:"return their names, and remove nothing"`
	Purge    bool `arg:"purge=False" doc:"remove their configuration files too"`
	commonArgs
}

func autoremove(m *manager, a autoremoveArgs) (value.Value, error) {
	unneeded, err := m.Unneeded()
	if err != nil {
		return nil, err
	}
	slices.Sort(unneeded)
	if a.ListOnly {
		return value.StrList(unneeded), nil
	}

	var packages []pkgmgr.Wanted
	for _, name := range unneeded {
		packages = append(packages, pkgmgr.Wanted{Name: name})
	}
	changes, err := m.Remove(packages, a.Purge)

	// Salt reports only this half of a purge on apt.
	if installed, ok := changes.At("installed").(*value.Dict); ok && a.Purge {
		changes = installed
	}
	return reportChanges(changes, err)
}

type upgradeArgs struct {
	Refresh bool        `arg:"refresh=True" doc:"fetch the package lists first"`
	Name    string      `arg:"name=None" doc:"the only package to upgrade, or several with commas between them"`
	Pkgs    value.Value `arg:"pkgs=None" doc:"a list of the only packages to upgrade"`
	advisoryArgs
	commonArgs
}

func upgrade(m *manager, a upgradeArgs) (value.Value, error) {
	names, err := selection{name: a.Name, pkgs: a.Pkgs}.upgradeNames(m)
	if err != nil {
		return nil, err
	}

	if err := m.refreshIf(a.Refresh); err != nil {
		return nil, err
	}
	return reportChanges(m.Upgrade(names))
}
