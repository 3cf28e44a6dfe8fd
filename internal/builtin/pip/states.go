package pip

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/state"
)

var stateFunctions = []state.Function{
	{Name: "pip.installed", Params: "name:str, pkgs:list=None, pip_bin:str=None, !repo=None, " + InstallParams, OldPlan: openedState(installed),
		Doc: "Install Python packages that are missing, or whose versions do not fit.\n\nname, or each of pkgs, is a requirement such as 'django >= 4.2, < 5', a URL or a path. " +
			"With requirements or editable, those are installed instead. bin_env is a virtual environment's folder, a Python or a pip."},
	{Name: "pip.removed", Params: "name:str, requirements:list=None, bin_env:str=None, log:str=None, proxy=None, timeout:str=None, user:str=None, cwd:str=None, ~use_vt=False(the output is returned either way)",
		OldPlan: openedState(removed), Doc: "Remove a Python package."},
	{Name: "pip.uptodate", Params: "name:str, bin_env:str=None, user:str=None, cwd:str=None, ~use_vt=False(the output is returned either way)", OldPlan: openedState(uptodate), Doc: "Upgrade every outdated Python package."},
}

func openedState(plan func(*state.Call, *Pip, Packages) (state.Plan, error)) state.OldPlanner {
	return func(c *state.Call) (state.Plan, error) {
		p, err := Open(&c.Call)
		if err != nil && c.Test { // an earlier state may make the environment
			return state.Plan{Report: state.Report{Result: state.Pending, Comment: err.Error() + " yet"}}, nil
		} else if err != nil {
			return state.Plan{}, err
		}
		present, err := p.Installed()
		if err != nil {
			return state.Plan{}, err
		}
		return plan(c, p, present)
	}
}

const satisfied = "All specified packages are already installed"

func installed(c *state.Call, p *Pip, present Packages) (state.Plan, error) {
	if value.Truth(c.Value("requirements")) || value.Truth(c.Value("editable")) {
		return installedFromFiles(c, p), nil
	}
	given := c.Value("pkgs")
	if !value.Truth(given) {
		given = c.Value("name")
	}
	wanted, err := Requirements(given)
	if err != nil {
		return state.Plan{}, err
	}
	forced := c.Bool("force_reinstall") || c.Bool("ignore_installed")
	unmet := func(r Requirement) bool {
		found, ok := present.Find(r.Name)
		return forced || !r.Opaque && (!ok || !r.Allows(found.Version))
	}
	wanted = slices.DeleteFunc(wanted, func(r Requirement) bool { return !unmet(r) && !r.Opaque && !c.Bool("upgrade") })
	// Asking pip costs as much as letting it install, so only a test does.
	if len(wanted) == 0 || c.Test && !slices.ContainsFunc(wanted, unmet) && !p.WouldInstall(wanted, c.Saltenv()) {
		return state.Unchanged(satisfied), nil
	}
	return state.Change("The Python packages are set to be installed", nil, func() (state.Report, error) {
		output, failure := Printed(p.Install(wanted, c.Saltenv()))
		after, err := p.Installed()
		if failure == nil && err == nil {
			failure = confirm(c, wanted, after)
		}

		changes := value.NewDict()
		for _, r := range wanted {
			old, _ := present.Find(r.Name)
			if now, ok := after.Find(r.Name); ok && (now.Version != old.Version || failure == nil && reinstalled(output, now)) {
				changes.Set(r.Name+"=="+now.Version, value.Str("Installed"))
			} else if r.Name == "" && failure == nil && strings.Contains(output, success) {
				changes.Set(r.Text+"==???", value.Str("Installed"))
			}
		}
		if changes.Len() == 0 {
			return state.Done(satisfied, nil), cmp.Or(failure, err)
		}
		return state.Done("All packages were successfully installed", changes), cmp.Or(failure, err)
	}), nil
}

// neverListed has the packages that pip installs but leaves out of its lists, as the standard library has their names.
var neverListed = []string{"argparse", "python", "wsgiref"}

// confirm checks that the packages have arrived. With target, pip succeeds and keeps what the folder has.
func confirm(c *state.Call, wanted []Requirement, present Packages) error {
	// An option such as --prefix puts them where pip does not list them.
	if value.Truth(c.Value("extra_args")) || value.Truth(c.Value("install_options")) {
		return nil
	}
	for _, r := range wanted {
		found, ok := present.Find(r.Name)
		isNamed := !r.Opaque && !strings.Contains(r.Text, "#egg=") // an egg's name need not be the package's
		if isNamed && !slices.Contains(neverListed, Canonical(r.Name)) && (!ok || !r.Allows(found.Version)) {
			return fmt.Errorf("pip reported success, but %s is not installed", r.Text)
		}
	}
	return nil
}

// success starts the line on which pip lists what it has installed.
const success = "Successfully installed "

func reinstalled(output string, p Package) bool {
	_, names, _ := strings.Cut(output, success)
	return slices.ContainsFunc(strings.Fields(names), func(name string) bool { return Canonical(name) == Canonical(p.Name+"-"+p.Version) })
}

func installedFromFiles(c *state.Call, p *Pip) state.Plan {
	const unchanged = "Requirements were already installed."
	if c.Test && !p.WouldInstall(nil, c.Saltenv()) {
		return state.Unchanged(unchanged)
	}
	return state.Change("The requirements will be processed.", nil, func() (state.Report, error) {
		output, err := Printed(p.Install(nil, c.Saltenv()))
		if err != nil || !strings.Contains(output, success) {
			return state.Done(unchanged, nil), err
		}
		changes := value.NewDict()
		for _, name := range []string{"requirements", "editable"} {
			if value.Truth(c.Value(name)) {
				changes.Set(name, value.True)
			}
		}
		return state.Done("The requirements were installed.", changes), nil
	})
}

func removed(c *state.Call, p *Pip, present Packages) (state.Plan, error) {
	name := c.Str("name")
	r, err := ParseRequirement(name)
	if found, ok := present.Find(r.Name); err != nil || !ok || !r.Allows(found.Version) {
		return state.Unchanged("Package is not installed."), err
	}
	return state.Change(fmt.Sprintf("Package %s is set to be removed", name), nil, func() (state.Report, error) {
		output, err := Printed(p.Uninstall([]Requirement{r}, c.Saltenv()))
		if err == nil {
			present, err = p.Installed()
		}
		if _, still := present.Find(r.Name); err != nil || still {
			return state.Report{}, cmp.Or(err, fmt.Errorf("package %s is still installed: %s", name, output))
		}
		return state.Done("Package was successfully removed.", value.NewDict().Set(name, value.Str("Removed"))), nil
	}), nil
}

func uptodate(_ *state.Call, p *Pip, _ Packages) (state.Plan, error) {
	outdated, err := p.Outdated()
	if err != nil || len(outdated) == 0 {
		return state.Unchanged("System is already up-to-date."), err
	}
	return state.Change("System update will be performed", nil, func() (state.Report, error) {
		changes, err := p.Upgrade(outdated)
		if err == nil { // Salt reports all that pip.upgrade returns
			changes = value.NewDict().Set("changes", changes).Set("result", value.True).Set("comment", value.Str(""))
		}
		return state.Done("Upgrade successful.", changes), err
	}), nil
}
