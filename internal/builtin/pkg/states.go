package pkg

import (
	"fmt"
	"strings"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/pkgmgr"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/state"
)

func stateFunctions() []state.Function {
	removal := Params("name:str, version=None, pkgs=None")
	functions := []state.Function{
		{Name: "pkg.installed", OldPlan: managedState(installed), OldOnWatch: managedState(installed),
			Params: Params("name:str, version=None, refresh:bool=None, pkgs=None, sources=None, allow_updates:bool=False, hold:bool=None, debconf:str=None, " +
				"resolve_capabilities:bool=False, ~skip_suggestions=False(brine looks for no similar names), !pkg_verify=False"),
			Doc: "Install packages that are missing, or whose versions do not fit.\n\npkgs lists names, each perhaps with a version: exact, with a wildcard, comparisons such as >=1.2,<2, or latest. " +
				"sources lists names with the URLs of package files. allow_updates accepts newer versions. hold holds or releases the packages. " +
				"The package lists are refreshed before the run's first installation, unless refresh says always or never."},
		{Name: "pkg.latest", Params: Params("name:str, refresh:bool=None, pkgs=None, debconf:str=None, resolve_capabilities:bool=False, ~watch_flags=True(it is for Gentoo), !sources=None"),
			OldPlan: managedState(latest), OldOnWatch: managedState(latest), Doc: "Install packages, or upgrade them to the newest version on offer."},
		{Name: "pkg.removed", Params: removal, OldPlan: managedState(removerState(false)), OldOnWatch: managedState(removerState(false)), Doc: "Remove packages.\n\nWith a version, remove a package only if that fits."},
		{Name: "pkg.purged", Params: removal, OldPlan: managedState(removerState(true)), OldOnWatch: managedState(removerState(true)), Doc: "Remove packages with their configuration files."},
		{Name: "pkg.uptodate", Params: Params("name:str, refresh:bool=False, pkgs=None, *, " + AdvisoryParams), OldPlan: managedState(uptodate),
			Doc: "Upgrade all installed packages, or those in pkgs.\n\nWith dist_upgrade, apt and zypper may also add and remove packages."},
		{Name: "pkg.held", Params: Params("name:str, version=None, pkgs=None, replace:bool=False"), OldPlan: managedState(held),
			Doc: "Keep packages at their installed versions.\n\nWith replace, release all others."},
		{Name: "pkg.unheld", Params: Params("name:str, version=None, pkgs=None, all:bool=False"), OldPlan: managedState(unheld), Doc: "Release held packages, or all of them."},
	}
	for i := range functions {
		functions[i].Platforms = function.Linux
	}
	return functions
}

// request is one state's call, with the package manager that serves it.
type request struct {
	*state.Call
	manager   *pkgmgr.Manager
	refreshed bool
}

type planner func(*request) (state.Plan, error)

func managedState(plan planner) state.OldPlanner {
	return func(c *state.Call) (state.Plan, error) {
		manager, err := Open(&c.Call, c.Saltenv())
		if err != nil {
			return state.Plan{}, err
		}
		return plan(&request{Call: c, manager: manager})
	}
}

func (r *request) packages() ([]pkgmgr.Wanted, error) { return Packages(&r.Call.Call, r.manager) }

// refresh fetches the package lists as the argument refresh asks: always, never, or once in a run.
func (r *request) refresh() (err error) {
	switch {
	case r.refreshed:
	case !r.Has("refresh"):
		err = r.manager.RefreshOnce()
	case r.Bool("refresh"):
		_, err = r.manager.Refresh()
	}
	r.refreshed = true
	return err
}

func list(names []string) string { return strings.Join(names, ", ") }

// preview returns what Salt reports as the changes of a test.
func preview(names []string, outcome string) *value.Dict {
	changes := value.NewDict()
	for _, name := range names {
		changes.Set(name, pkgmgr.Change("", outcome))
	}
	return changes
}

func removerState(purge bool) planner {
	outcome := "removed"
	if purge {
		outcome = "purged"
	}
	return func(r *request) (state.Plan, error) {
		packages, err := r.packages()
		if err != nil {
			return state.Plan{}, err
		}
		present, err := r.manager.Removable(packages, purge)
		if err != nil || len(present) == 0 {
			return state.Unchanged("All specified packages are already absent"), err
		}
		names := pkgmgr.Names(present)
		return state.Change(fmt.Sprintf("The following packages will be %s: %s.", outcome, list(names)), preview(names, outcome), func() (state.Report, error) {
			changes, err := r.manager.Remove(packages, purge)
			return state.Done(fmt.Sprintf("All targeted packages were %s.", outcome), changes), err
		}), nil
	}
}
