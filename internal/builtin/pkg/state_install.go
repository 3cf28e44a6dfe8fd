package pkg

import (
	"fmt"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/files/fetch"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/pkgmgr"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/state"
)

const (
	nothingToInstall = "No packages to install provided"
	allInstalled     = "All specified packages are already installed"
)

type installedArgs struct {
	Name         string             `arg:"name" doc:"the package, unless pkgs or sources is given"`
	Version      value.Value        `arg:"version=None" doc:"exact, with a wildcard, comparisons such as >=1.2,<2, or latest"`
	Refresh      function.Opt[bool] `arg:"refresh=None" doc:"whether to fetch the package lists first; by default, once in a run"`
	Pkgs         value.Value        `arg:"pkgs=None" doc:"a list of names, each perhaps with a version"`
	Sources      value.Value        `arg:"sources=None" doc:"a list of names, each with the URL of its package file"`
	AllowUpdates bool               `arg:"allow_updates=False" doc:"accept a version newer than the exact one"`
	Hold         function.Opt[bool] `arg:"hold=None" doc:"True holds the packages afterwards, and False releases them"`
	Debconf      string             `arg:"debconf=None" doc:"a file of debconf answers to load before installing"`
	Capabilities bool               `arg:"resolve_capabilities=False" doc:"let any installed package that provides a name meet it"`
	_            function.NoEffect  `arg:"skip_suggestions=False" doc:"brine looks for no similar names"`
	_            function.Refused   `arg:"pkg_verify=False"`
	stateArgs
}

func installed(c *state.Call, b backend, a installedArgs) (state.Plan, error) {
	packages, err := selection{name: a.Name, version: a.Version, pkgs: a.Pkgs, sources: a.Sources}.packages(b)
	if err != nil {
		return state.Plan{}, err
	}
	if len(packages) == 0 {
		return state.Unchanged(nothingToInstall), nil
	}

	in := &installer{
		call: c, backend: b,
		refresh: a.Refresh, debconf: a.Debconf, trustProviders: a.Capabilities, onlyUpgrade: a.OnlyUpgrade,
	}
	targets, err := in.unmet(packages, a.AllowUpdates)
	if err != nil {
		return state.Plan{}, err
	}
	if a.Reinstall {
		targets = packages
	}

	var holds []string
	if a.Hold.Set {
		holds, err = holdsToChange(b, pkgmgr.Names(packages), a.Hold.Value)
		if err != nil {
			return state.Plan{}, err
		}
	}
	if len(targets)+len(holds) == 0 {
		return state.Unchanged(allInstalled), nil
	}

	names := pkgmgr.Names(targets)
	comment := "The following packages would be installed/updated: " + commaJoined(names)
	if len(targets) == 0 {
		comment = "The holds of the following packages would change: " + commaJoined(holds)
	}
	return state.Change(comment, previewChanges(names, "installed"), func() (state.Report, error) {
		report, err := in.install(targets)
		if err != nil || len(holds) == 0 {
			return report, err
		}
		return holdAfterwards(b, report, holds, a.Hold.Value)
	}), nil
}

// holdAfterwards sets the holds, and adds Salt's words for them to the versions in the report.
func holdAfterwards(b backend, report state.Report, names []string, held bool) (state.Report, error) {
	if _, err := setHolds(b, names, held); err != nil {
		return report, err
	}

	for _, name := range names {
		change, _ := report.Changes.At(name).(*value.Dict)
		withWord := func(key string, held bool) string {
			version, _ := change.At(key).(value.Str)
			return strings.TrimPrefix(string(version)+"\n"+holdWord(b, held), "\n")
		}
		report.Changes.Set(name, pkgmgr.Change(withWord("old", !held), withWord("new", held)))
	}
	report.Comment += "\nThe holds of the following packages were changed: " + commaJoined(names)
	return report, nil
}

type latestArgs struct {
	Name         string             `arg:"name" doc:"the package, unless pkgs is given"`
	Refresh      function.Opt[bool] `arg:"refresh=None" doc:"whether to fetch the package lists first; by default, once in a run"`
	Pkgs         value.Value        `arg:"pkgs=None" doc:"a list of packages"`
	Debconf      string             `arg:"debconf=None" doc:"a file of debconf answers to load before installing"`
	Capabilities bool               `arg:"resolve_capabilities=False" doc:"let any installed package that provides a name meet it"`
	_            function.NoEffect  `arg:"watch_flags=True" doc:"it is for Gentoo"`
	_            function.Refused   `arg:"sources=None"`
	stateArgs
}

func latest(c *state.Call, b backend, a latestArgs) (state.Plan, error) {
	packages, err := selection{name: a.Name, pkgs: a.Pkgs}.packages(b)
	if err != nil {
		return state.Plan{}, err
	}
	if len(packages) == 0 {
		return state.Unchanged(nothingToInstall), nil
	}
	for i := range packages {
		packages[i].Version = pkgmgr.Latest
	}

	in := &installer{
		call: c, backend: b,
		refresh: a.Refresh, debconf: a.Debconf, trustProviders: a.Capabilities, onlyUpgrade: a.OnlyUpgrade,
	}
	targets, err := in.unmet(packages, false)
	if err != nil {
		return state.Plan{}, err
	}
	if len(targets) == 0 {
		return state.Unchanged("All packages are up-to-date"), nil
	}

	comment := "The following packages would be installed/upgraded: " + commaJoined(pkgmgr.Names(targets))
	return state.Change(comment, nil, func() (state.Report, error) { return in.install(targets) }), nil
}

// installer does the work that pkg.installed and pkg.latest share.
type installer struct {
	call    *state.Call
	backend backend

	refresh function.Opt[bool]
	debconf string
	// trustProviders lets a package that provides a name meet it, even if a real package has that name.
	trustProviders bool
	onlyUpgrade    bool

	refreshed bool
}

// refreshLists fetches the package lists as the argument refresh asks: always, never, or once in a run.
func (in *installer) refreshLists() error {
	if in.refreshed {
		return nil
	}
	in.refreshed = true

	switch {
	case !in.refresh.Set:
		return in.backend.RefreshOnce()
	case in.refresh.Value:
		_, err := in.backend.Refresh()
		return err
	}
	return nil
}

// unmet returns the packages that are not installed as wanted.
func (in *installer) unmet(packages []pkgmgr.Wanted, orNewer bool) ([]pkgmgr.Wanted, error) {
	inventory, err := in.backend.Inventory()
	if err != nil {
		return nil, err
	}
	newer, err := in.newerVersions(packages, inventory)
	if err != nil {
		return nil, err
	}

	var unmet []pkgmgr.Wanted
	for _, wanted := range packages {
		met, err := in.isMet(wanted, inventory, orNewer)
		if err != nil {
			return nil, err
		}
		if !met || newer[wanted.Name] != "" {
			unmet = append(unmet, wanted)
		}
	}
	return unmet, nil
}

// newerVersions returns the newer versions of the packages that the inventory alone cannot settle. Only the
// repositories can tell what is newest, and whether a name that another package provides is also that of a real one.
func (in *installer) newerVersions(packages []pkgmgr.Wanted, inventory *pkgmgr.Inventory) (map[string]string, error) {
	var undecided []pkgmgr.Wanted
	for _, wanted := range packages {
		onlyProvided := wanted.File == "" && inventory.Installed[wanted.Name] == nil && inventory.Provided[wanted.Name]
		if wanted.Version == pkgmgr.Latest || onlyProvided && !in.trustProviders {
			undecided = append(undecided, wanted)
		}
	}
	if len(undecided) == 0 {
		return nil, nil
	}

	if err := in.refreshLists(); err != nil {
		return nil, err
	}
	return in.backend.Newer(undecided)
}

func (in *installer) isMet(wanted pkgmgr.Wanted, inventory *pkgmgr.Inventory, orNewer bool) (bool, error) {
	versions := inventory.Installed[wanted.Name]
	if len(versions) == 0 {
		anyVersion := wanted.Version == "" || wanted.Version == pkgmgr.Latest
		return wanted.File == "" && anyVersion && inventory.Provided[wanted.Name], nil
	}
	if wanted.File == "" {
		matching, err := in.backend.Matching(versions, wanted.Version, orNewer)
		return len(matching) > 0, err
	}

	inFile, err := in.backend.inspect(wanted.File)
	switch {
	case err != nil:
		return false, err
	case inFile.Name == "" && in.backend.kind() == "": // only the site's module can read it, so its name must do
		return true, nil
	case inFile.Name != wanted.Name:
		return false, fmt.Errorf("%s holds the package %s, not %s", fetch.Redact(wanted.File), inFile.Name, wanted.Name)
	}
	return slices.Contains(versions, inFile.Version), nil
}

// install installs the targets, and checks that they have arrived.
func (in *installer) install(targets []pkgmgr.Wanted) (state.Report, error) {
	if len(targets) == 0 {
		return state.Done(allInstalled, value.NewDict()), nil
	}
	if err := in.refreshLists(); err != nil {
		return state.Report{}, err
	}
	if err := loadDebconf(&in.call.Call, in.debconf, in.call.Saltenv()); err != nil {
		return state.Report{}, err
	}

	changes, err := in.backend.install(targets)
	report := state.Done("The following packages were installed/updated: "+commaJoined(pkgmgr.Names(targets)), changes)
	if err != nil {
		return report, err
	}
	return report, in.confirm(targets, changes)
}

func (in *installer) confirm(targets []pkgmgr.Wanted, changes *value.Dict) error {
	// A file is not fetched again to check it: its package shows in the changes.
	arrivedFromFile := func(wanted pkgmgr.Wanted) bool { return wanted.File != "" && changes.Has(wanted.Name) }
	failed, err := in.unmet(slices.DeleteFunc(slices.Clone(targets), arrivedFromFile), false)
	if err != nil || len(failed) == 0 {
		return err
	}

	hint := ""
	if in.onlyUpgrade {
		hint = " (only_upgrade installs no missing package)"
	}
	return fmt.Errorf("the following packages failed to install/update: %s%s", commaJoined(pkgmgr.Names(failed)), hint)
}
