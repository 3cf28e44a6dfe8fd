package pkg

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/host/pkgmgr"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/state"
)

// holdTargets returns the packages of pkg.held or pkg.unheld, and all that are held now.
func (r *request) holdTargets() (names, holds []string, err error) {
	packages, err := r.packages()
	if err != nil {
		return nil, nil, err
	}
	// Salt gives the version to zypper alone.
	if r.manager.Kind == pkgmgr.Zypper && slices.ContainsFunc(packages, func(w pkgmgr.Wanted) bool { return w.Version != "" }) {
		return nil, nil, errors.New("brine does not implement a hold of only some versions")
	}
	holds, err = r.manager.Holds()
	return pkgmgr.Names(packages), holds, err
}

// checkHeldVersions fails if a package is installed in another version than the one that it should be held at.
func (r *request) checkHeldVersions() error {
	packages, err := r.packages()
	if err != nil {
		return err
	}
	inventory, err := r.manager.Inventory()
	if err != nil {
		return err
	}

	for _, wanted := range packages {
		installed := inventory.Installed[wanted.Name]
		matching, err := r.manager.Matching(installed, wanted.Version, false)
		if err != nil {
			return err
		}
		if len(installed) > 0 && len(matching) == 0 {
			return fmt.Errorf("%s cannot be held at version %s, since %s is installed", wanted.Name, wanted.Version, list(installed))
		}
	}
	return nil
}

func without(names, others []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return slices.Contains(others, name) })
}

func held(r *request) (state.Plan, error) {
	names, holds, err := r.holdTargets()
	if err == nil && !r.Test { // in a test, an earlier state has not installed the version
		err = r.checkHeldVersions()
	}

	var release []string
	if r.Bool("replace") {
		release = without(holds, names)
	}
	return r.planHolds(without(names, holds), release), err
}

func unheld(r *request) (state.Plan, error) {
	if r.Bool("all") { // the name is then only a label
		holds, err := r.manager.Holds()
		return r.planHolds(nil, holds), err
	}
	names, holds, err := r.holdTargets()
	return r.planHolds(nil, without(names, without(names, holds))), err
}

func describeHolds(verb string, hold, release []string) string {
	var sentences []string
	if len(hold) > 0 {
		sentences = append(sentences, "The following packages "+verb+" held: "+list(hold))
	}
	if len(release) > 0 {
		sentences = append(sentences, "The following packages "+verb+" released: "+list(release))
	}
	return strings.Join(sentences, "\n")
}

func (r *request) planHolds(hold, release []string) state.Plan {
	if len(hold)+len(release) == 0 {
		return state.Unchanged("No changes made")
	}
	return state.Change(describeHolds("would be", hold, release), nil, func() (state.Report, error) {
		changes, holdErr := SetHolds(r.manager, hold, true)
		released, err := SetHolds(r.manager, release, false)
		return state.Done(describeHolds("were", hold, release), value.NewDict().Update(changes).Update(released)), cmp.Or(holdErr, err)
	})
}
