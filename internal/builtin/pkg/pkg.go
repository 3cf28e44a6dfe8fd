// Package pkg works with the system's packages.
package pkg

import (
	"fmt"
	"slices"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/pkgmgr"
	"github.com/brinemesh/brine/internal/lang/value"
)

func functions() []function.Function {
	functions := []function.Function{
		{Name: "pkg.list_pkgs", Params: Params("versions_as_list:bool=False, removed:bool=False, !purge_desired=False, !attr=None, *, ~use_context=True(the list is read again whenever the database has changed)"), ReadOnly: true, OldRun: managed(listPkgs),
			Doc: "Return the installed packages with their versions.\n\nWith removed, return those of which apt has left only the configuration files."},
		{Name: "pkg.version", Params: Params("*names, versions_as_list:bool=False"), ReadOnly: true, OldRun: managed(version),
			Doc: "Return the installed version of a package, which is empty if it is missing.\n\nFor several names, or one with a wildcard, return a dictionary."},
		{Name: "pkg.latest_version", Params: Params("*names, refresh:bool=True, show_installed:bool=False"), OldRun: managed(latestVersion),
			Doc: "Return the version that would be installed, which is empty if there is none newer than the installed one.\n\nFor several names, return a dictionary."},
		{Name: "pkg.available_version", Params: Params("*names, refresh:bool=True, show_installed:bool=False"), OldRun: managed(latestVersion), Doc: "The same as pkg.latest_version."},
		{Name: "pkg.upgrade_available", Params: Params("name:str, refresh:bool=True"), OldRun: managed(upgradeAvailable), Doc: "Report whether a newer version of a package is on offer."},
		{Name: "pkg.list_repo_pkgs", Params: Params("*names, !byrepo=False"), ReadOnly: true, OldRun: managed(listRepoPkgs), Doc: "Return the versions that the repositories have of the named packages, newest first."},
		{Name: "pkg.list_upgrades", Params: Params("refresh:bool=True, dist_upgrade:bool=True, *, " + AdvisoryParams), OldRun: managed(listUpgrades), Doc: "Return the packages that an upgrade would change, with their new versions."},
		{Name: "pkg.list_holds", Params: Params("!pattern=None, !full=False"), ReadOnly: true, OldRun: managed(listHolds), Doc: "Return the names of the held packages."},
		{Name: "pkg.owner", Params: Params("*paths"), ReadOnly: true, OldRun: managed(owner), Doc: "Return the package that a file belongs to, or nothing.\n\nFor several paths, return a dictionary."},
		{Name: "pkg.file_list", Params: Params("*packages"), ReadOnly: true, OldRun: managed(fileList), Doc: "Return the files of the named packages, or of all, as one list."},
		{Name: "pkg.file_dict", Params: Params("*packages"), ReadOnly: true, OldRun: managed(fileDict), Doc: "Return the files of the named packages, or of all, by package."},
		{Name: "pkg.info_installed", Params: Params("*names, attr:list=None, failhard:bool=True, !all_versions=False, !errors=None"), ReadOnly: true, OldRun: managed(infoInstalled),
			Doc: "Return the details of the named packages, or of all.\n\nattr chooses among the details. Without failhard, missing packages are left out."},
		{Name: "pkg.normalize_name", Params: Params("name:str"), ReadOnly: true, OldRun: managed(normalizeName), Doc: "Return a package's name without the machine's own architecture."},
		{Name: "pkg.refresh_db", Params: Params("cache_valid_time:int=0, failhard:bool=False, *, force:bool=None"), OldRun: managed(refreshDB),
			Doc: "Fetch the repositories' lists of packages.\n\nOn apt, lists younger than cache_valid_time seconds are kept, and failhard makes an unreachable repository an error."},
		{Name: "pkg.install", OldRun: managed(install),
			Params: Params("name:str=None, refresh:bool=False, fromrepo:list=None, skip_verify:bool=False, debconf:str=None, pkgs=None, sources=None, reinstall:bool=False, *, version=None, " +
				"~resolve_capabilities=False(the tools take a virtual name as it is)"),
			Doc: "Install packages, and return the old and new version of each that changed.\n\npkgs lists names, each perhaps with a version: exact, with a wildcard, a comparison, or latest. sources lists names with the URLs of package files."},
		{Name: "pkg.remove", Params: Params("name:str=None, pkgs=None, purge:bool=False, *, version=None"), OldRun: managed(remover(false)), Doc: "Remove packages, and return the changes."},
		{Name: "pkg.purge", Params: Params("name:str=None, pkgs=None, *, version=None"), OldRun: managed(remover(true)), Doc: "Remove packages with their configuration files, and return the changes."},
		{Name: "pkg.autoremove", Params: Params("list_only:bool=False, purge:bool=False"), OldRun: managed(autoremove), Doc: "Remove the packages that were installed only for others that have gone, with apt or dnf."},
		{Name: "pkg.upgrade", Params: Params("refresh:bool=True, dist_upgrade:bool=False, *, name:str=None, pkgs=None, " + AdvisoryParams), OldRun: managed(upgrade),
			Doc: "Upgrade all packages, or the named ones, and return the changes.\n\nWith dist_upgrade, apt and zypper may also add and remove packages."},
		{Name: "pkg.hold", Params: Params("name:str=None, pkgs=None, sources=None"), OldRun: managed(holder(true)), Doc: "Keep packages at their versions."},
		{Name: "pkg.unhold", Params: Params("name:str=None, pkgs=None, sources=None"), OldRun: managed(holder(false)), Doc: "Let held packages change again."},
	}
	functions = append(functions, repoFunctions()...)
	for i := range functions {
		functions[i].Platforms = function.Linux
	}
	return append(functions, function.Function{Name: "pkg.version_cmp", Params: "pkg1:str, pkg2:str, ignore_epoch:bool=False, **kwargs", ReadOnly: true, OldRun: versionCmp,
		Doc: "Return -1, 0 or 1 as one package version is older than, the same as or newer than another.\n\nIt follows the rules of the machine's package manager, or else dpkg's."})
}

type handler func(*function.Call, *pkgmgr.Manager) (value.Value, error)

func managed(f handler) func(*function.Call) (value.Value, error) {
	return func(c *function.Call) (value.Value, error) {
		m, err := Open(c, "")
		if err != nil {
			return nil, err
		}
		return f(c, m)
	}
}

func versionCmp(c *function.Call) (value.Value, error) {
	a, b := c.Str("pkg1"), c.Str("pkg2")
	if c.Bool("ignore_epoch") {
		a, b = pkgmgr.WithoutEpoch(a), pkgmgr.WithoutEpoch(b)
	}
	kind, _ := pkgmgr.KindOf(c) // no provider means dpkg's order
	return value.Int(kind.Order()(a, b)), nil
}

func refreshDB(_ *function.Call, m *pkgmgr.Manager) (value.Value, error) { return m.Refresh() }

func refreshIfAsked(c *function.Call, m *pkgmgr.Manager) (err error) {
	if c.Bool("refresh") {
		_, err = m.Refresh()
	}
	return err
}

// outcome names in an error the changes that were made before it.
func outcome(changes *value.Dict, err error) (value.Value, error) {
	if err != nil && changes.Len() > 0 {
		err = fmt.Errorf("%w\nThese changes were made: %s", err, value.Repr(changes))
	}
	return changes, err
}

// Preseed loads the file of debconf answers that the argument debconf names, if any.
func Preseed(c *function.Call, saltenv string) (err error) {
	if c.Str("debconf") != "" {
		_, err = c.Invoke("debconf.set_file", []value.Value{c.Value("debconf"), value.Str(c.Saltenv(saltenv))}, nil)
	}
	return err
}

func install(c *function.Call, m *pkgmgr.Manager) (value.Value, error) {
	packages, err := requiredPackages(c, m)
	if err != nil || len(packages) == 0 {
		return value.NewDict(), err
	}
	if err := refreshIfAsked(c, m); err != nil {
		return nil, err
	}
	if err := Preseed(c, c.Str("saltenv")); err != nil {
		return nil, err
	}
	return outcome(m.Install(packages))
}

func remover(purge bool) handler {
	return func(c *function.Call, m *pkgmgr.Manager) (value.Value, error) {
		packages, err := requiredPackages(c, m)
		if err != nil {
			return nil, err
		}
		return outcome(m.Remove(packages, purge || c.Bool("purge")))
	}
}

func autoremove(c *function.Call, m *pkgmgr.Manager) (value.Value, error) {
	unneeded, err := m.Unneeded()
	if slices.Sort(unneeded); err != nil || c.Bool("list_only") {
		return value.StrList(unneeded), err
	}
	var packages []pkgmgr.Wanted
	for _, name := range unneeded {
		packages = append(packages, pkgmgr.Wanted{Name: name})
	}
	changes, err := m.Remove(packages, c.Bool("purge"))
	if installed, ok := changes.At("installed").(*value.Dict); ok && c.Bool("purge") {
		changes = installed
	}
	return outcome(changes, err)
}

func upgrade(c *function.Call, m *pkgmgr.Manager) (value.Value, error) {
	packages, err := Packages(c, m)
	if err != nil {
		return nil, err
	}
	names, err := OnlyNames(packages)
	if err != nil {
		return nil, err
	}

	if err := refreshIfAsked(c, m); err != nil {
		return nil, err
	}
	return outcome(m.Upgrade(names))
}
