package pkg

import (
	"fmt"
	"slices"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/pkgmgr"
	"github.com/brinemesh/brine/internal/lang/value"
)

// NotYet returns those of the names that are not yet held, or not yet released.
func NotYet(m *pkgmgr.Manager, names []string, held bool) ([]string, error) {
	holds, err := m.Holds()
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return slices.Contains(holds, name) == held }), err
}

// HoldWord returns Salt's word for a package that is held, or is not.
func HoldWord(m *pkgmgr.Manager, held bool) string {
	switch {
	case held:
		return "hold"
	case m.Kind == pkgmgr.Apt:
		return "install"
	}
	return ""
}

// SetHolds holds or releases packages, checks the result, and returns Salt's report on each.
func SetHolds(m *pkgmgr.Manager, names []string, held bool) (*value.Dict, error) {
	pending, err := NotYet(m, names, held)
	if err == nil {
		err = m.SetHold(pending, held)
	}
	if err != nil {
		return nil, err
	}
	if failed, err := NotYet(m, pending, held); err != nil {
		return nil, err
	} else if len(failed) > 0 {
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
			comment, changes = changed, pkgmgr.Change(HoldWord(m, !held), HoldWord(m, held))
		}
		reports.Set(name, holdReport(name, changes, value.True, comment))
	}
	return reports, nil
}

func holdReport(name string, changes *value.Dict, result value.Value, comment string) *value.Dict {
	return value.NewDict().Set("name", value.Str(name)).Set("changes", changes).Set("result", result).Set("comment", value.Str(fmt.Sprintf(comment, name)))
}

func holder(held bool) handler {
	return func(c *function.Call, m *pkgmgr.Manager) (value.Value, error) {
		packages, err := requiredPackages(c, m)
		if err != nil {
			return nil, err
		}

		names := pkgmgr.Names(packages)
		pending, err := NotYet(m, names, held)
		if err != nil {
			return nil, err
		}

		// These get a report, and are left alone.
		aside := value.NewDict()
		for _, name := range names {
			known := true
			if !held && !slices.Contains(pending, name) {
				known, err = m.Knows(name)
			}
			switch {
			case err != nil:
				return nil, err
			case !known:
				c.Retcode = function.RetcodeSoftFailure
				aside.Set(name, holdReport(name, value.NewDict(), value.False, "Package %s does not have a state."))
			case slices.Contains(pending, name) && value.Truth(c.Env.Opts.At("test")):
				aside.Set(name, holdReport(name, value.NewDict(), value.None, "The hold of package %s would change."))
			}
		}

		reports, err := SetHolds(m, slices.DeleteFunc(names, aside.Has), held)
		if err != nil {
			return nil, err
		}
		return reports.Update(aside), nil
	}
}

func listHolds(_ *function.Call, m *pkgmgr.Manager) (value.Value, error) {
	holds, err := m.Holds()
	return value.StrList(holds), err
}
