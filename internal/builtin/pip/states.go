package pip

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/state"
)

var states = []state.Function{
	{
		Name: "pip.installed", Plan: state.With(planInstalled),
		Doc: "Install Python packages that are missing, or whose versions do not fit.\n\n" +
			"With requirements or editable, those are installed instead of name and pkgs.",
	},
	{Name: "pip.removed", Plan: state.With(planRemoved), Doc: "Remove a Python package."},
	{Name: "pip.uptodate", Plan: state.With(planUptodate), Doc: "Upgrade every outdated Python package."},
}

const (
	allInstalled = "All specified packages are already installed"
	// successLine starts the line on which pip lists what it has installed.
	successLine = "Successfully installed "
)

// planWithoutPip is the plan of a state whose pip cannot be found. In a test, an earlier state may yet install it.
func planWithoutPip(c *state.Call, err error) (state.Plan, error) {
	if c.Test {
		return state.Plan{Report: state.Report{Result: state.Pending, Comment: err.Error() + " yet"}}, nil
	}
	return state.Plan{}, err
}

type installedArgs struct {
	Name   string           `arg:"name" doc:"a requirement such as 'django >= 4.2, < 5', a URL or a path"`
	Pkgs   []value.Value    `arg:"pkgs=None" doc:"a list of such requirements, in place of name"`
	PipBin string           `arg:"pip_bin=None" doc:"an older name for bin_env"`
	_      function.Refused `arg:"repo=None"`
	InstallArgs
}

func (a installedArgs) wanted() ([]Requirement, error) {
	if len(a.Pkgs) > 0 {
		return Requirements(value.NewList(a.Pkgs...))
	}
	return Requirements(value.Str(a.Name))
}

func planInstalled(c *state.Call, a installedArgs) (state.Plan, error) {
	a.BinEnv, a.Saltenv = cmp.Or(a.BinEnv, a.PipBin), c.Saltenv()
	p, err := Open(&c.Call, a.Config())
	if err != nil {
		return planWithoutPip(c, err)
	}
	before, err := p.installed()
	if err != nil {
		return state.Plan{}, err
	}
	if a.HasRequirements() || a.hasEditable() {
		return planFromFiles(c, p, a.InstallArgs), nil
	}

	wanted, err := a.wanted()
	if err != nil {
		return state.Plan{}, err
	}

	// The list of installed packages settles most requirements. Only pip can judge an opaque one, or an upgrade.
	needsInstall := func(r Requirement) bool {
		return a.ForceReinstall || a.IgnoreInstalled || !r.Opaque && !before.meet(r)
	}
	isSettled := func(r Requirement) bool { return !needsInstall(r) && !r.Opaque && !a.Upgrade }
	wanted = slices.DeleteFunc(wanted, isSettled)
	if len(wanted) == 0 {
		return state.Unchanged(allInstalled), nil
	}

	// Asking pip costs as much as letting it install, so only a test does.
	if c.Test && !slices.ContainsFunc(wanted, needsInstall) && !p.WouldInstall(wanted, a.InstallArgs) {
		return state.Unchanged(allInstalled), nil
	}
	return state.Change("The Python packages are set to be installed", nil, func() (state.Report, error) {
		return installAndReport(p, wanted, before, a.InstallArgs)
	}), nil
}

// installAndReport reports what has changed, even if pip fails.
func installAndReport(p *Pip, wanted []Requirement, before distributions, args InstallArgs) (state.Report, error) {
	output, failure := Stdout(p.Install(wanted, args))
	after, err := p.installed()
	if err != nil {
		return state.Report{}, cmp.Or(failure, err)
	}

	// An option such as --prefix puts packages where pip does not list them.
	if failure == nil && len(args.ExtraArgs) == 0 && len(args.InstallOptions) == 0 {
		failure = confirmInstalled(wanted, after)
	}

	changes := value.NewDict()
	for _, r := range wanted {
		old, _ := before.find(r.Name)
		now, isListed := after.find(r.Name)
		wasReinstalled := failure == nil && wasInstalled(output, now)

		switch {
		case isListed && (now.Version != old.Version || wasReinstalled):
			changes.Set(r.Name+"=="+now.Version, value.Str("Installed"))
		case r.Name == "" && failure == nil && strings.Contains(output, successLine):
			changes.Set(r.Text+"==???", value.Str("Installed")) // as Salt reports a URL or a path
		}
	}

	if changes.Len() == 0 {
		return state.Done(allInstalled, nil), failure
	}
	return state.Done("All packages were successfully installed", changes), failure
}

// neverListed has the packages that pip installs but leaves out of its lists, as the standard library has their names.
var neverListed = []string{"argparse", "python", "wsgiref"}

// confirmInstalled checks that the packages have arrived. With target, pip succeeds and keeps what the folder has.
func confirmInstalled(wanted []Requirement, present distributions) error {
	for _, r := range wanted {
		isNamed := !r.Opaque && !strings.Contains(r.Text, "#egg=") // an egg's name need not be the package's
		if isNamed && !slices.Contains(neverListed, canonical(r.Name)) && !present.meet(r) {
			return fmt.Errorf("pip reported success, but %s is not installed", r.Text)
		}
	}
	return nil
}

// wasInstalled reports whether pip's output names a package among those that it has installed.
func wasInstalled(output string, d distribution) bool {
	_, names, _ := strings.Cut(output, successLine)
	wanted := canonical(d.Name + "-" + d.Version)
	return slices.ContainsFunc(strings.Fields(names), func(name string) bool { return canonical(name) == wanted })
}

// planFromFiles is the plan for requirements or editable, whose packages only pip knows.
func planFromFiles(c *state.Call, p *Pip, args InstallArgs) state.Plan {
	const unchanged = "Requirements were already installed."
	if c.Test && !p.WouldInstall(nil, args) {
		return state.Unchanged(unchanged)
	}

	return state.Change("The requirements will be processed.", nil, func() (state.Report, error) {
		output, err := Stdout(p.Install(nil, args))
		if err != nil || !strings.Contains(output, successLine) {
			return state.Done(unchanged, nil), err
		}

		changes := value.NewDict()
		if args.HasRequirements() {
			changes.Set("requirements", value.True)
		}
		if args.hasEditable() {
			changes.Set("editable", value.True)
		}
		return state.Done("The requirements were installed.", changes), nil
	})
}

type removedArgs struct {
	Name string `arg:"name" doc:"the package, perhaps with comparisons that its version must meet"`
	removalArgs
	_ function.NoEffect `arg:"use_vt=False" doc:"the output is returned either way"`
}

func planRemoved(c *state.Call, a removedArgs) (state.Plan, error) {
	args := a.asInstallArgs(c.Saltenv())
	p, err := Open(&c.Call, args.Config())
	if err != nil {
		return planWithoutPip(c, err)
	}
	before, err := p.installed()
	if err != nil {
		return state.Plan{}, err
	}

	r, err := ParseRequirement(a.Name)
	if err != nil {
		return state.Plan{}, err
	}
	if !before.meet(r) {
		return state.Unchanged("Package is not installed."), nil
	}

	return state.Change(fmt.Sprintf("Package %s is set to be removed", a.Name), nil, func() (state.Report, error) {
		output, err := Stdout(p.uninstall([]Requirement{r}, args))
		if err != nil {
			return state.Report{}, err
		}

		after, err := p.installed()
		if err != nil {
			return state.Report{}, err
		}
		if _, remains := after.find(r.Name); remains {
			return state.Report{}, fmt.Errorf("package %s is still installed: %s", a.Name, output)
		}
		return state.Done("Package was successfully removed.", value.NewDict().Set(a.Name, value.Str("Removed"))), nil
	}), nil
}

type uptodateArgs struct {
	Name string `arg:"name" doc:"only a label"`
	upgradeArgs
}

func planUptodate(c *state.Call, a uptodateArgs) (state.Plan, error) {
	p, err := Open(&c.Call, a.config())
	if err != nil {
		return planWithoutPip(c, err)
	}
	outdated, err := p.outdated()
	if err != nil {
		return state.Plan{}, err
	}
	if len(outdated) == 0 {
		return state.Unchanged("System is already up-to-date."), nil
	}

	return state.Change("System update will be performed", nil, func() (state.Report, error) {
		changes, err := p.upgrade(outdated)
		if err != nil {
			return state.Report{Changes: changes}, err
		}
		return state.Done("Upgrade successful.", upgradeReport(changes, nil)), nil // Salt reports all that it returns
	}), nil
}
