package pkg

import (
	"fmt"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/files/fetch"
	"github.com/brinemesh/brine/internal/host/pkgmgr"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/state"
)

func installed(r *request) (state.Plan, error) {
	packages, err := r.packages()
	if err != nil || len(packages) == 0 {
		return state.Unchanged("No packages to install provided"), err
	}
	targets, err := r.unmet(packages, r.Bool("allow_updates"))
	if err != nil {
		return state.Plan{}, err
	}
	if r.Bool("reinstall") {
		targets = packages
	}
	var holds []string
	if r.Has("hold") {
		if holds, err = NotYet(r.manager, pkgmgr.Names(packages), r.Bool("hold")); err != nil {
			return state.Plan{}, err
		}
	}
	names := pkgmgr.Names(targets)
	comment := "The following packages would be installed/updated: " + list(names)
	if len(targets)+len(holds) == 0 {
		return state.Unchanged("All specified packages are already installed"), nil
	} else if len(targets) == 0 {
		comment = "The holds of the following packages would change: " + list(holds)
	}
	return state.Change(comment, preview(names, "installed"), func() (state.Report, error) {
		report, err := r.install(targets)
		if err == nil && len(holds) > 0 {
			err = r.holdAfterwards(&report, holds)
		}
		return report, err
	}), nil
}

func latest(r *request) (state.Plan, error) {
	packages, err := r.packages()
	if err != nil || len(packages) == 0 {
		return state.Unchanged("No packages to install provided"), err
	}
	for i := range packages {
		packages[i].Version = pkgmgr.Latest
	}
	targets, err := r.unmet(packages, false)
	if err != nil || len(targets) == 0 {
		return state.Unchanged("All packages are up-to-date"), err
	}
	comment := "The following packages would be installed/upgraded: " + list(pkgmgr.Names(targets))
	return state.Change(comment, nil, func() (state.Report, error) { return r.install(targets) }), nil
}

// unmet returns the packages that are not installed as wanted.
func (r *request) unmet(packages []pkgmgr.Wanted, orNewer bool) ([]pkgmgr.Wanted, error) {
	inventory, err := r.manager.Inventory()
	if err != nil {
		return nil, err
	}
	// Only the repositories can tell what is newest, and whether a name that
	// another package provides is also that of a real one.
	var doubtful []pkgmgr.Wanted
	for _, wanted := range packages {
		if wanted.Version == pkgmgr.Latest || wanted.Source == "" && inventory.Installed[wanted.Name] == nil && inventory.Provides(wanted.Name) && !r.Bool("resolve_capabilities") {
			doubtful = append(doubtful, wanted)
		}
	}
	var newer map[string]string
	if len(doubtful) > 0 {
		if err = r.refresh(); err == nil {
			newer, err = r.manager.Newer(doubtful)
		}
		if err != nil {
			return nil, err
		}
	}
	var unmet []pkgmgr.Wanted
	for _, wanted := range packages {
		met, err := r.isMet(wanted, inventory, orNewer)
		if err != nil {
			return nil, err
		}
		if !met || newer[wanted.Name] != "" {
			unmet = append(unmet, wanted)
		}
	}
	return unmet, nil
}

func (r *request) isMet(wanted pkgmgr.Wanted, inventory *pkgmgr.Inventory, orNewer bool) (bool, error) {
	versions := inventory.Installed[wanted.Name]
	if len(versions) == 0 {
		return wanted.Source == "" && (wanted.Version == "" || wanted.Version == pkgmgr.Latest) && inventory.Provides(wanted.Name), nil
	}
	if wanted.Source == "" {
		matching, err := r.manager.Matching(versions, wanted.Version, orNewer)
		return len(matching) > 0, err
	}
	name, version, err := r.manager.Inspect(wanted.Source)
	if err == nil && name != wanted.Name {
		err = fmt.Errorf("%s holds the package %s, not %s", fetch.Redact(wanted.Source), name, wanted.Name)
	}
	return slices.Contains(versions, version), err
}

// install installs the targets, and checks that they have arrived.
func (r *request) install(targets []pkgmgr.Wanted) (report state.Report, err error) {
	if len(targets) == 0 {
		return state.Done("All specified packages are already installed", value.NewDict()), nil
	}
	if err := r.refresh(); err != nil {
		return report, err
	}
	if err := Preseed(&r.Call.Call, r.Saltenv()); err != nil {
		return report, err
	}
	report.Comment = "The following packages were installed/updated: " + list(pkgmgr.Names(targets))
	if report.Changes, err = r.manager.Install(targets); err != nil {
		return report, err
	}
	// A file is not fetched again to check it: its package shows in the changes.
	failed, err := r.unmet(slices.DeleteFunc(slices.Clone(targets), func(w pkgmgr.Wanted) bool { return w.Source != "" && report.Changes.Has(w.Name) }), false)
	if len(failed) > 0 {
		err = fmt.Errorf("the following packages failed to install/update: %s", list(pkgmgr.Names(failed)))
		if r.Bool("only_upgrade") {
			err = fmt.Errorf("%w (only_upgrade installs no missing package)", err)
		}
	}
	return report, err
}

// holdAfterwards sets the holds, and adds Salt's words for them to the versions in the report.
func (r *request) holdAfterwards(report *state.Report, names []string) error {
	held := r.Bool("hold")
	if _, err := SetHolds(r.manager, names, held); err != nil {
		return err
	}
	for _, name := range names {
		change, _ := report.Changes.At(name).(*value.Dict)
		extend := func(key string, held bool) string {
			version, _ := change.At(key).(value.Str)
			return strings.TrimPrefix(string(version)+"\n"+HoldWord(r.manager, held), "\n")
		}
		report.Changes.Set(name, pkgmgr.Change(extend("old", !held), extend("new", held)))
	}
	report.Comment += "\nThe holds of the following packages were changed: " + list(names)
	return nil
}
