package pkg

import (
	"fmt"

	"github.com/brinemesh/brine/internal/host/pkgmgr"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/state"
)

type removedArgs struct {
	Name    string      `arg:"name" doc:"the package, unless pkgs is given"`
	Version value.Value `arg:"version=None" doc:"remove it only if its version fits this"`
	Pkgs    value.Value `arg:"pkgs=None" doc:"a list of names, each perhaps with a version"`
	stateArgs
}

func removed(_ *state.Call, b backend, a removedArgs) (state.Plan, error) {
	return planRemoval(b, a, false)
}

func purged(_ *state.Call, b backend, a removedArgs) (state.Plan, error) {
	return planRemoval(b, a, true)
}

func planRemoval(b backend, a removedArgs, purge bool) (state.Plan, error) {
	packages, err := selection{name: a.Name, version: a.Version, pkgs: a.Pkgs}.packages(b)
	if err != nil {
		return state.Plan{}, err
	}
	present, err := b.Removable(packages, purge)
	if err != nil {
		return state.Plan{}, err
	}
	if len(present) == 0 {
		return state.Unchanged("All specified packages are already absent"), nil
	}

	names, outcome := pkgmgr.Names(present), "removed"
	if purge {
		outcome = "purged"
	}
	comment := fmt.Sprintf("The following packages will be %s: %s.", outcome, commaJoined(names))
	return state.Change(comment, previewChanges(names, outcome), func() (state.Report, error) {
		changes, err := b.Remove(packages, purge)
		return state.Done(fmt.Sprintf("All targeted packages were %s.", outcome), changes), err
	}), nil
}
