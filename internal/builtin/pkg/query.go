package pkg

import (
	"maps"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/pkgmgr"
	"github.com/brinemesh/brine/internal/lang/glob"
	"github.com/brinemesh/brine/internal/lang/value"
)

var queryFunctions = []function.Function{
	{
		Name: "pkg.list_pkgs", Run: withManager(listPkgs), ReadOnly: true,
		Doc: "Return the installed packages with their versions.",
	},
	{
		Name: "pkg.version", Run: withManager(version), ReadOnly: true,
		Doc: "Return the installed version of a package, which is empty if it is missing.\n\n" +
			"For several names, or one with a wildcard, return a dictionary.",
	},
	{
		Name: "pkg.version_cmp", Run: function.With(versionCmp), ReadOnly: true, Platforms: everyPlatform,
		Doc: "Return -1, 0 or 1 as one package version is older than, the same as or newer than another.\n\n" +
			"It follows the rules of the machine's package manager, or else dpkg's.",
	},
	{
		Name: "pkg.latest_version", Run: withManager(latestVersion),
		Doc: "Return the version that would be installed, which is empty if there is none newer than the installed " +
			"one.\n\nFor several names, return a dictionary.",
	},
	{Name: "pkg.available_version", Run: withManager(latestVersion), Doc: "The same as pkg.latest_version."},
	{
		Name: "pkg.upgrade_available", Run: withManager(upgradeAvailable),
		Doc: "Report whether a newer version of a package is available.",
	},
	{
		Name: "pkg.list_repo_pkgs", Run: withManager(listRepoPkgs), ReadOnly: true,
		Doc: "Return the versions that the repositories have of the named packages, newest first.",
	},
	{
		Name: "pkg.list_upgrades",
		Run: withManager(listUpgrades,
			function.Positional("refresh", "dist_upgrade"), function.Default("dist_upgrade", value.True)),
		Doc: "Return the packages that an upgrade would change, with their new versions.",
	},
	{
		Name: "pkg.list_holds", Run: withManager(listHolds), ReadOnly: true,
		Doc: "Return the names of the held packages.",
	},
	{
		Name: "pkg.owner", Run: withManager(owner), ReadOnly: true,
		Doc: "Return the package that a file belongs to, or nothing.\n\nFor several paths, return a dictionary.",
	},
	{
		Name: "pkg.file_list", Run: withManager(fileList), ReadOnly: true,
		Doc: "Return the files of the named packages, or of all, as one list.",
	},
	{
		Name: "pkg.file_dict", Run: withManager(fileDict), ReadOnly: true,
		Doc: "Return the files of the named packages, or of all, by package.",
	},
	{
		Name: "pkg.info_installed", Run: withManager(infoInstalled), ReadOnly: true,
		Doc: "Return the details of the named packages, or of all.",
	},
	{
		Name: "pkg.normalize_name", Run: withManager(normalizeName), ReadOnly: true,
		Doc: "Return a package's name without the machine's own architecture.",
	},
}

// everyPlatform lifts the module's limit to Linux, which nil would inherit.
var everyPlatform = []string{}

func versionsValue(versions []string, asList bool) value.Value {
	if asList {
		return value.StrList(versions)
	}
	return value.Str(strings.Join(versions, ","))
}

// unwrapSingle returns the only answer alone, and "" if there is none.
func unwrapSingle(answers *value.Dict) value.Value {
	if answers.Len() > 1 {
		return answers
	}
	for _, answer := range answers.All() {
		return answer
	}
	return value.Str("")
}

// parseNames checks and normalizes the names of packages.
func (m *manager) parseNames(names ...string) ([]pkgmgr.Wanted, error) {
	var packages []pkgmgr.Wanted
	for _, name := range names {
		wanted, err := m.Package(name)
		if err != nil {
			return nil, err
		}
		packages = append(packages, wanted)
	}
	return packages, nil
}

// listedName returns a name as the inventory spells it.
func (m *manager) listedName(inventory *pkgmgr.Inventory, name string) string {
	if inventory.Installed[name] != nil {
		return name
	}
	wanted, _ := m.Package(name) // an invalid name is simply not installed
	return wanted.Name
}

// installedLike returns the installed packages that fit a name or a pattern.
func (m *manager) installedLike(inventory *pkgmgr.Inventory, pattern string) []string {
	pattern = m.listedName(inventory, pattern)
	if _, found := inventory.Installed[pattern]; found {
		return []string{pattern}
	}

	all := slices.Sorted(maps.Keys(inventory.Installed))
	return slices.DeleteFunc(all, func(name string) bool { return !glob.Match(pattern, name) })
}

type listPkgsArgs struct {
	AsList  bool             `arg:"versions_as_list=False" doc:"give each package's versions as a list"`
	Removed bool             `arg:"removed=False" doc:"list those of which apt has left only the configuration files"`
	_       function.Refused `arg:"purge_desired=False"`
	_       function.Refused `arg:"attr=None"`
	commonArgs
	_ function.NoEffect `arg:"use_context=True" doc:"the list is read again whenever the database has changed"`
}

func listPkgs(m *manager, a listPkgsArgs) (value.Value, error) {
	inventory, err := m.Inventory()
	if err != nil {
		return nil, err
	}
	packages := inventory.Installed
	if a.Removed {
		packages = inventory.Removed
	}

	listed := value.NewDict()
	for _, name := range slices.Sorted(maps.Keys(packages)) {
		listed.Set(name, versionsValue(packages[name], a.AsList))
	}
	return listed, nil
}

type versionArgs struct {
	Names  []string `arg:"*names" doc:"the packages, which may have wildcards"`
	AsList bool     `arg:"versions_as_list=False" doc:"give each package's versions as a list"`
	commonArgs
}

func version(m *manager, a versionArgs) (value.Value, error) {
	inventory, err := m.Inventory()
	if err != nil {
		return nil, err
	}

	answers, hasWildcard := value.NewDict(), false
	for _, name := range a.Names {
		if !strings.Contains(name, "*") {
			answers.Set(name, versionsValue(inventory.Installed[m.listedName(inventory, name)], a.AsList))
			continue
		}

		hasWildcard = true
		for _, match := range m.installedLike(inventory, name) {
			answers.Set(match, versionsValue(inventory.Installed[match], a.AsList))
		}
	}

	if hasWildcard {
		return answers, nil
	}
	return unwrapSingle(answers), nil
}

type versionCmpArgs struct {
	First       string `arg:"pkg1" doc:"one version"`
	Second      string `arg:"pkg2" doc:"the version to compare it with"`
	IgnoreEpoch bool   `arg:"ignore_epoch=False" doc:"compare them without their epochs"`
	_           function.IgnoredKeywords
}

func versionCmp(c *function.Call, a versionCmpArgs) (value.Value, error) {
	first, second := a.First, a.Second
	if a.IgnoreEpoch {
		first, second = pkgmgr.WithoutEpoch(first), pkgmgr.WithoutEpoch(second)
	}

	kind, _ := kindOf(c) // without a package manager, the order is dpkg's
	return value.Int(kind.Order()(first, second)), nil
}

type latestVersionArgs struct {
	Names         []string `arg:"*names" doc:"the packages"`
	Refresh       bool     `arg:"refresh=True" doc:"fetch the package lists first"`
	ShowInstalled bool     `arg:"show_installed=False" doc:"give the version even if it is installed already"`
	commonArgs
}

func latestVersion(m *manager, a latestVersionArgs) (value.Value, error) {
	asked, err := m.parseNames(a.Names...)
	if err != nil {
		return nil, err
	}
	if err := m.refreshIf(a.Refresh && len(asked) > 0); err != nil {
		return nil, err
	}

	find := m.Newer
	if a.ShowInstalled {
		find = m.Candidates
	}
	found, err := find(asked)
	if err != nil {
		return nil, err
	}

	answers := value.NewDict()
	for i, wanted := range asked {
		answers.Set(a.Names[i], value.Str(found[wanted.Name]))
	}
	return unwrapSingle(answers), nil
}

type upgradeAvailableArgs struct {
	Name    string `arg:"name" doc:"the package"`
	Refresh bool   `arg:"refresh=True" doc:"fetch the package lists first"`
	commonArgs
}

func upgradeAvailable(m *manager, a upgradeAvailableArgs) (value.Value, error) {
	asked, err := m.parseNames(a.Name)
	if err != nil {
		return nil, err
	}
	if err := m.refreshIf(a.Refresh); err != nil {
		return nil, err
	}

	newer, err := m.Newer(asked)
	return value.Bool(newer[asked[0].Name] != ""), err
}

type listRepoPkgsArgs struct {
	Names []string         `arg:"*names" doc:"the packages, of which there must be at least one"`
	_     function.Refused `arg:"byrepo=False"`
	commonArgs
}

func listRepoPkgs(m *manager, a listRepoPkgsArgs) (value.Value, error) {
	if len(a.Names) == 0 {
		return nil, function.BadArgument("name at least one package")
	}
	asked, err := m.parseNames(a.Names...)
	if err != nil {
		return nil, err
	}
	found, err := m.Available(pkgmgr.Names(asked))
	if err != nil {
		return nil, err
	}

	listed := value.NewDict()
	for name, available := range found {
		listed.Set(name, value.StrList(available.Versions))
	}
	return listed.Sorted(), nil
}

type listUpgradesArgs struct {
	Refresh bool `arg:"refresh=True" doc:"fetch the package lists first"`
	advisoryArgs
	commonArgs
}

func listUpgrades(m *manager, a listUpgradesArgs) (value.Value, error) {
	if err := m.refreshIf(a.Refresh); err != nil {
		return nil, err
	}
	upgrades, err := m.Upgrades(nil)
	if err != nil {
		return nil, err
	}

	listed := value.NewDict()
	for name, version := range upgrades {
		listed.Set(name, value.Str(version))
	}
	return listed.Sorted(), nil
}

type listHoldsArgs struct {
	_ function.Refused `arg:"pattern=None"`
	_ function.Refused `arg:"full=False"`
	commonArgs
}

func listHolds(m *manager, _ listHoldsArgs) (value.Value, error) {
	holds, err := m.Holds()
	return value.StrList(holds), err
}

type normalizeArgs struct {
	Name string `arg:"name" doc:"the package"`
	commonArgs
}

func normalizeName(m *manager, a normalizeArgs) (value.Value, error) {
	wanted, err := m.Package(a.Name)
	return value.Str(wanted.Name), err
}
