package pip

import (
	"fmt"
	"strings"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
)

var functions = []function.Function{
	{
		Name: "pip.install", Run: function.With(install),
		Doc: "Install Python packages, and return pip's output and exit status.",
	},
	{
		Name: "pip.uninstall", Run: function.With(uninstall),
		Doc: "Remove Python packages, and return pip's output and exit status.",
	},
	{
		Name: "pip.freeze", Run: function.With(freeze), ReadOnly: true,
		Doc: "Return the installed packages as a list of requirements.",
	},
	{
		Name: "pip.list", Run: function.With(list), ReadOnly: true,
		Doc: "Return the installed packages with their versions.",
	},
	{
		Name: "pip.version", Run: function.With(pipVersion, function.Positional("bin_env", "cwd", "user")),
		ReadOnly: true,
		Doc:      "Return pip's own version.",
	},
	{
		Name: "pip.is_installed", Run: function.With(isInstalled), ReadOnly: true,
		Doc: "Report whether a package is installed.",
	},
	{
		Name: "pip.list_upgrades", Run: function.With(listUpgrades), ReadOnly: true,
		Doc: "Return the packages that have newer versions, with those versions.",
	},
	{
		Name: "pip.upgrade_available", Run: function.With(upgradeAvailable), ReadOnly: true,
		Doc: "Report whether a package has a newer version.",
	},
	{Name: "pip.upgrade", Run: function.With(upgrade), Doc: "Upgrade every outdated package, and return the changes."},
}

type pkgsArg struct {
	Pkgs value.Value `arg:"pkgs=None" doc:"requirements, URLs or paths, as a list or with commas between them"`
}

type installFunctionArgs struct {
	pkgsArg
	InstallArgs
}

func install(c *function.Call, a installFunctionArgs) (value.Value, error) {
	return runAndRelay(c, (*Pip).Install, a.Pkgs, a.InstallArgs)
}

type uninstallArgs struct {
	pkgsArg
	removalArgs
	Saltenv string            `arg:"saltenv=None" doc:"the environment of salt:// files"`
	_       function.NoEffect `arg:"use_vt=False" doc:"the output is returned either way"`
}

func uninstall(c *function.Call, a uninstallArgs) (value.Value, error) {
	return runAndRelay(c, (*Pip).uninstall, a.Pkgs, a.asInstallArgs(a.Saltenv))
}

// action is Pip.Install or Pip.uninstall.
type action func(*Pip, []Requirement, InstallArgs) (*value.Dict, error)

// runAndRelay makes pip's exit status the call's.
func runAndRelay(c *function.Call, act action, pkgs value.Value, args InstallArgs) (value.Value, error) {
	p, err := Open(c, args.Config())
	if err != nil {
		return nil, err
	}
	packages, err := Requirements(pkgs)
	if err != nil {
		return nil, err
	}

	result, err := act(p, packages, args)
	status, _ := result.At("retcode").(value.Int)
	c.Retcode = int(status)
	return result, err
}

// listAt opens a pip, and returns one of its lists of packages.
func listAt(c *function.Call, config Config, which func(*Pip) (distributions, error)) (distributions, error) {
	p, err := Open(c, config)
	if err != nil {
		return nil, err
	}
	return which(p)
}

type freezeArgs struct {
	configArgs
	_       function.NoEffect `arg:"use_vt=False" doc:"the output is returned either way"`
	EnvVars *value.Dict       `arg:"env_vars=None" doc:"environment variables for pip"`
	_       function.IgnoredKeywords
}

func freeze(c *function.Call, a freezeArgs) (value.Value, error) {
	config := a.config()
	config.Env = a.EnvVars
	p, err := Open(c, config)
	if err != nil {
		return nil, err
	}

	lines, err := p.Freeze()
	return value.StrList(lines), err
}

type listArgs struct {
	Prefix string `arg:"prefix=None" doc:"list only the names that start with this, in either case"`
	configArgs
	EnvVars *value.Dict       `arg:"env_vars=None" doc:"environment variables for pip"`
	_       function.NoEffect `arg:"use_vt=False" doc:"the output is returned either way"`
	_       function.IgnoredKeywords
}

func list(c *function.Call, a listArgs) (value.Value, error) {
	config := a.config()
	config.Env = a.EnvVars
	installed, err := listAt(c, config, (*Pip).installed)
	if err != nil {
		return nil, err
	}

	listed := value.NewDict()
	for _, each := range installed {
		if strings.HasPrefix(strings.ToLower(each.Name), strings.ToLower(a.Prefix)) {
			listed.Set(each.Name, value.Str(each.Version))
		}
	}
	return listed, nil
}

func pipVersion(c *function.Call, a configArgs) (value.Value, error) {
	p, err := Open(c, a.config())
	if err != nil {
		return nil, err
	}
	output, err := Stdout(p.run("--version"))
	if err != nil {
		return nil, err
	}

	words := strings.Fields(output) // pip 23.0 from FOLDER
	if len(words) < 2 {
		return nil, fmt.Errorf("pip printed %q", output)
	}
	return value.Str(words[1]), nil
}

type isInstalledArgs struct {
	Name string `arg:"pkgname" doc:"the package"`
	configArgs
}

func isInstalled(c *function.Call, a isInstalledArgs) (value.Value, error) {
	installed, err := listAt(c, a.config(), (*Pip).installed)
	_, found := installed.find(a.Name)
	return value.Bool(found), err
}

func listUpgrades(c *function.Call, a configArgs) (value.Value, error) {
	outdated, err := listAt(c, a.config(), (*Pip).outdated)
	if err != nil {
		return nil, err
	}

	listed := value.NewDict()
	for _, each := range outdated {
		listed.Set(each.Name, value.Str(fmt.Sprintf("%s [%s]", each.Latest, each.LatestType)))
	}
	return listed, nil
}

type upgradeAvailableArgs struct {
	Name string `arg:"pkg" doc:"the package"`
	configArgs
}

func upgradeAvailable(c *function.Call, a upgradeAvailableArgs) (value.Value, error) {
	outdated, err := listAt(c, a.config(), (*Pip).outdated)
	_, found := outdated.find(a.Name)
	return value.Bool(found), err
}

type upgradeArgs struct {
	configArgs
	_ function.NoEffect `arg:"use_vt=False" doc:"the output is returned either way"`
}

func upgrade(c *function.Call, a upgradeArgs) (value.Value, error) {
	p, err := Open(c, a.config())
	if err != nil {
		return nil, err
	}

	outdated, err := p.outdated()
	if err != nil {
		return nil, err
	}
	return upgradeReport(p.upgrade(outdated)), nil
}

// upgradeReport returns what pip.upgrade does.
func upgradeReport(changes *value.Dict, failure error) *value.Dict {
	comment := ""
	if failure != nil {
		comment = failure.Error()
	}
	return value.NewDict().
		Set("changes", changes.Copy()).
		Set("result", value.Bool(failure == nil)).
		Set("comment", value.Str(comment))
}
