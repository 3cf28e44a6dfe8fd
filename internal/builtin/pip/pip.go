// Package pip works with Python packages.
package pip

import (
	"fmt"
	"strings"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
)

const place = "bin_env:str=None, user:str=None, cwd:str=None"

var functions = []function.Function{
	{Name: "pip.install", Params: "pkgs=None, " + InstallParams, OldRun: opened(relay((*Pip).Install)),
		Doc: "Install Python packages, and return pip's output and exit status.\n\nbin_env is a virtual environment's folder, a Python or a pip; without it, the pip3 or pip on the PATH is used. requirements may be salt:// files."},
	{Name: "pip.uninstall", Params: "pkgs=None, requirements:list=None, bin_env:str=None, log:str=None, proxy=None, timeout:str=None, user:str=None, cwd:str=None, saltenv:str=None, ~use_vt=False(the output is returned either way)",
		OldRun: opened(relay((*Pip).Uninstall)), Doc: "Remove Python packages, and return pip's output and exit status."},
	{Name: "pip.freeze", Params: place + ", ~use_vt=False(the output is returned either way), env_vars:dict=None, **kwargs", ReadOnly: true, OldRun: opened(freeze), Doc: "Return the installed packages as a list of requirements."},
	{Name: "pip.list", Params: "prefix:str=None, " + place + ", env_vars:dict=None, ~use_vt=False(the output is returned either way), **kwargs", ReadOnly: true, OldRun: opened(list), Doc: "Return the installed packages, or those whose names have a prefix, with their versions."},
	{Name: "pip.version", Params: "bin_env:str=None, cwd:str=None, user:str=None", ReadOnly: true, OldRun: opened(pipVersion), Doc: "Return pip's own version."},
	{Name: "pip.is_installed", Params: "pkgname:str, " + place, ReadOnly: true, OldRun: opened(isInstalled), Doc: "Report whether a package is installed."},
	{Name: "pip.list_upgrades", Params: place, ReadOnly: true, OldRun: opened(listUpgrades), Doc: "Return the packages that have newer versions, with those versions."},
	{Name: "pip.upgrade_available", Params: "pkg:str, " + place, ReadOnly: true, OldRun: opened(upgradeAvailable), Doc: "Report whether a package has a newer version."},
	{Name: "pip.upgrade", Params: place + ", ~use_vt=False(the output is returned either way)", OldRun: opened(upgrade), Doc: "Upgrade every outdated package, and return the changes."},
}

type handler func(*function.Call, *Pip) (value.Value, error)

func opened(f handler) func(*function.Call) (value.Value, error) {
	return func(c *function.Call) (value.Value, error) {
		p, err := Open(c)
		if err != nil {
			return nil, err
		}
		return f(c, p)
	}
}

// relay makes pip's exit status the call's.
func relay(action func(*Pip, []Requirement, string) (*value.Dict, error)) handler {
	return func(c *function.Call, p *Pip) (value.Value, error) {
		packages, err := Requirements(c.Value("pkgs"))
		if err != nil {
			return nil, err
		}
		result, err := action(p, packages, c.Str("saltenv"))
		status, _ := result.At("retcode").(value.Int)
		c.Retcode = int(status)
		return result, err
	}
}

func freeze(_ *function.Call, p *Pip) (value.Value, error) {
	lines, err := p.Freeze()
	return value.StrList(lines), err
}

func list(c *function.Call, p *Pip) (value.Value, error) {
	packages, err := p.Installed()
	listed := value.NewDict()
	for _, installed := range packages {
		if strings.HasPrefix(strings.ToLower(installed.Name), strings.ToLower(c.Str("prefix"))) {
			listed.Set(installed.Name, value.Str(installed.Version))
		}
	}
	return listed, err
}

func pipVersion(_ *function.Call, p *Pip) (value.Value, error) {
	output, err := Printed(p.run("--version"))
	if words := strings.Fields(output); err != nil {
		return nil, err
	} else if len(words) > 1 {
		return value.Str(words[1]), nil
	}
	return nil, fmt.Errorf("pip printed %q", output)
}

func isInstalled(c *function.Call, p *Pip) (value.Value, error) {
	packages, err := p.Installed()
	_, found := packages.Find(c.Str("pkgname"))
	return value.Bool(found), err
}

func listUpgrades(_ *function.Call, p *Pip) (value.Value, error) {
	packages, err := p.Outdated()
	listed := value.NewDict()
	for _, outdated := range packages {
		listed.Set(outdated.Name, value.Str(fmt.Sprintf("%s [%s]", outdated.Latest, outdated.LatestType)))
	}
	return listed, err
}

func upgradeAvailable(c *function.Call, p *Pip) (value.Value, error) {
	packages, err := p.Outdated()
	_, found := packages.Find(c.Str("pkg"))
	return value.Bool(found), err
}

func upgrade(_ *function.Call, p *Pip) (value.Value, error) {
	outdated, err := p.Outdated()
	if err != nil {
		return nil, err
	}
	changes, err := p.Upgrade(outdated)
	report := value.NewDict().Set("changes", changes.Copy()).Set("result", value.Bool(err == nil)).Set("comment", value.Str(""))
	if err != nil {
		report.Set("comment", value.Str(err.Error()))
	}
	return report, nil
}
