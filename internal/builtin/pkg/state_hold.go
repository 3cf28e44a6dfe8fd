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

// holdTargetArgs name the packages of pkg.held and pkg.unheld.
type holdTargetArgs struct {
	Name    string      `arg:"name" doc:"the package, unless pkgs is given"`
	Version value.Value `arg:"version=None" doc:"the version that it must have if it is to be held"`
	Pkgs    value.Value `arg:"pkgs=None" doc:"a list of names, each perhaps with a version"`
}

func (a holdTargetArgs) packages(b backend) ([]pkgmgr.Wanted, error) {
	packages, err := selection{name: a.Name, version: a.Version, pkgs: a.Pkgs}.packages(b)
	if err != nil {
		return nil, err
	}

	// Salt gives the version to zypper alone.
	hasVersion := func(wanted pkgmgr.Wanted) bool { return wanted.Version != "" }
	if b.kind() == pkgmgr.Zypper && slices.ContainsFunc(packages, hasVersion) {
		return nil, errors.New("brine does not implement a hold of only some versions")
	}
	return packages, nil
}

type heldArgs struct {
	holdTargetArgs
	Replace bool `arg:"replace=False" doc:"release all other packages"`
	stateArgs
}

func held(c *state.Call, b backend, a heldArgs) (state.Plan, error) {
	packages, err := a.packages(b)
	if err != nil {
		return state.Plan{}, err
	}
	holds, err := b.Holds()
	if err != nil {
		return state.Plan{}, err
	}

	// In a test, an earlier state has not installed the version.
	if !c.Test {
		if err := checkHeldVersions(b, packages); err != nil {
			return state.Plan{}, err
		}
	}

	names := pkgmgr.Names(packages)
	var release []string
	if a.Replace {
		release = without(holds, names)
	}
	return planHolds(b, without(names, holds), release), nil
}

// checkHeldVersions fails if a package is installed in another version than the one that it should be held at.
func checkHeldVersions(b backend, packages []pkgmgr.Wanted) error {
	inventory, err := b.Inventory()
	if err != nil {
		return err
	}

	for _, wanted := range packages {
		installed := inventory.Installed[wanted.Name]
		matching, err := b.Matching(installed, wanted.Version, false)
		if err != nil {
			return err
		}
		if len(installed) > 0 && len(matching) == 0 {
			return fmt.Errorf("%s cannot be held at version %s, since %s is installed",
				wanted.Name, wanted.Version, commaJoined(installed))
		}
	}
	return nil
}

type unheldArgs struct {
	holdTargetArgs
	All bool `arg:"all=False" doc:"release every package; name is then only a label"`
	stateArgs
}

func unheld(_ *state.Call, b backend, a unheldArgs) (state.Plan, error) {
	if a.All {
		holds, err := b.Holds()
		return planHolds(b, nil, holds), err
	}

	packages, err := a.packages(b)
	if err != nil {
		return state.Plan{}, err
	}
	release, err := holdsToChange(b, pkgmgr.Names(packages), false)
	return planHolds(b, nil, release), err
}

func without(names, others []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return slices.Contains(others, name) })
}

func planHolds(b backend, hold, release []string) state.Plan {
	if len(hold)+len(release) == 0 {
		return state.Unchanged("No changes made")
	}

	return state.Change(describeHolds("would be", hold, release), nil, func() (state.Report, error) {
		nowHeld, holdErr := setHolds(b, hold, true)
		released, releaseErr := setHolds(b, release, false)
		changes := value.NewDict().Update(nowHeld).Update(released)
		return state.Done(describeHolds("were", hold, release), changes), cmp.Or(holdErr, releaseErr)
	})
}

func describeHolds(verb string, hold, release []string) string {
	var sentences []string
	if len(hold) > 0 {
		sentences = append(sentences, "The following packages "+verb+" held: "+commaJoined(hold))
	}
	if len(release) > 0 {
		sentences = append(sentences, "The following packages "+verb+" released: "+commaJoined(release))
	}
	return strings.Join(sentences, "\n")
}
