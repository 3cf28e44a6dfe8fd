package pkg

import (
	"fmt"
	"slices"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/pkgmgr"
	"github.com/brinemesh/brine/internal/lang/value"
)

type holdArgs struct {
	Name    function.Opt[string] `arg:"name=None" doc:"the package, or several with commas between them"`
	Pkgs    value.Value          `arg:"pkgs=None" doc:"a list of packages"`
	Sources value.Value          `arg:"sources=None" doc:"a list as for pkg.install, of which only the names count"`
	commonArgs
}

func hold(m *manager, a holdArgs) (value.Value, error)   { return changeHolds(m, a, true) }
func unhold(m *manager, a holdArgs) (value.Value, error) { return changeHolds(m, a, false) }

func changeHolds(m *manager, a holdArgs, held bool) (value.Value, error) {
	packages, err := selection{name: a.Name.Value, pkgs: a.Pkgs, sources: a.Sources}.required(m, a.Name.Set)
	if err != nil {
		return nil, err
	}
	names := pkgmgr.Names(packages)
	pending, err := holdsToChange(m, names, held)
	if err != nil {
		return nil, err
	}

	// Two kinds of package only get a report: one that would change under test, and an unknown one to release.
	skipped := value.NewDict()
	for _, name := range names {
		isPending := slices.Contains(pending, name)
		if isPending && m.call.Env.Settings.Test {
			skipped.Set(name, holdReport(name, value.NewDict(), value.None, "The hold of package %s would change."))
		}
		if held || isPending {
			continue
		}

		known, err := m.Knows(name)
		if err != nil {
			return nil, err
		}
		if !known {
			m.call.Retcode = function.RetcodeSoftFailure
			skipped.Set(name, holdReport(name, value.NewDict(), value.False, "Package %s does not have a state."))
		}
	}

	reports, err := setHolds(m, slices.DeleteFunc(names, skipped.Has), held)
	if err != nil {
		return nil, err
	}
	return reports.Update(skipped), nil
}

// holdsToChange returns those of the names that are not yet held, or not yet released.
func holdsToChange(b backend, names []string, held bool) ([]string, error) {
	holds, err := b.Holds()
	if err != nil {
		return nil, err
	}
	isAsWanted := func(name string) bool { return slices.Contains(holds, name) == held }
	return slices.DeleteFunc(slices.Clone(names), isAsWanted), nil
}

// holdWord returns Salt's word for a package that is held, or is not.
func holdWord(b backend, held bool) string {
	switch {
	case held:
		return "hold"
	case b.kind() == pkgmgr.Apt:
		return "install"
	}
	return ""
}

// setHolds holds or releases packages, checks the result, and returns Salt's report on each.
func setHolds(b backend, names []string, held bool) (*value.Dict, error) {
	pending, err := holdsToChange(b, names, held)
	if err != nil {
		return nil, err
	}
	if err := b.SetHold(pending, held); err != nil {
		return nil, err
	}

	failed, err := holdsToChange(b, pending, held)
	if err != nil {
		return nil, err
	}
	if len(failed) > 0 {
		return nil, fmt.Errorf("the hold of %s did not change; is it installed?", failed[0])
	}

	changed, unchanged := "Package %s is now being held.", "Package %s is already set to be held."
	if !held {
		changed, unchanged = "Package %s is no longer being held.", "Package %s is already set not to be held."
	}
	reports := value.NewDict()
	for _, name := range names {
		comment, changes := unchanged, value.NewDict()
		if slices.Contains(pending, name) {
			comment, changes = changed, pkgmgr.Change(holdWord(b, !held), holdWord(b, held))
		}
		reports.Set(name, holdReport(name, changes, value.True, comment))
	}
	return reports, nil
}

// holdReport puts the name in the place of the comment's %s.
func holdReport(name string, changes *value.Dict, result value.Value, comment string) *value.Dict {
	return value.NewDict().
		Set("name", value.Str(name)).
		Set("changes", changes).
		Set("result", result).
		Set("comment", value.Str(fmt.Sprintf(comment, name)))
}
