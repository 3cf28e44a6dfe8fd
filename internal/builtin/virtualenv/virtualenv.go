package virtualenv

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/brinemesh/brine/internal/builtin/pip"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/systool"
	"github.com/brinemesh/brine/internal/lang/value"
)

var functions = []function.Function{
	{
		Name: "virtualenv.create", Run: function.With(create),
		Doc: "Make a virtual environment, and return the tool's output and exit status.",
	},
	{
		Name: "virtualenv.get_site_packages", Run: function.With(sitePackages), ReadOnly: true,
		Doc: "Return the folder of an environment's packages.",
	},
}

// makeArgs say how an environment is made.
type makeArgs struct {
	VenvBin            string            `arg:"venv_bin=None" doc:"the tool; by default virtualenv, or where that is missing venv, which is Python's own"`
	SystemSitePackages bool              `arg:"system_site_packages=False" doc:"let it see the system's packages"`
	_                  function.NoEffect `arg:"distribute=False" doc:"setuptools has replaced it"`
	Clear              bool              `arg:"clear=False" doc:"make it afresh, even if it exists"`
	Python             string            `arg:"python=None" doc:"its interpreter"`
	ExtraSearchDir     []string          `arg:"extra_search_dir=None" doc:"folders with wheels of pip and setuptools, for virtualenv"`
	NeverDownload      bool              `arg:"never_download=None" doc:"keep virtualenv from downloading pip and setuptools"`
	Prompt             string            `arg:"prompt=None" doc:"what a shell's prompt shows while it is active"`
	_                  function.NoEffect `arg:"pip=False" doc:"every environment has pip"`
	Symlinks           bool              `arg:"symlinks=None" doc:"link to the interpreter, and do not copy it"`
	Upgrade            bool              `arg:"upgrade=None" doc:"have venv move it to an upgraded Python"`
	User               string            `arg:"user=None" doc:"the user who runs the tools, and so owns it"`
	_                  function.NoEffect `arg:"use_vt=False" doc:"the output is returned either way"`
}

// configuredTool returns the tool that the argument venv_bin names, or else the setting, or else pillar, or "".
func (a makeArgs) configuredTool(c *function.Call) (string, error) {
	if a.VenvBin != "" {
		return a.VenvBin, nil
	}

	pillar, err := c.Pillar()
	if err != nil {
		return "", err
	}
	fromOpts, _ := c.Env.Settings.Opts.At("venv_bin").(value.Str)
	fromPillar, _ := pillar.At("venv_bin").(value.Str)
	return string(cmp.Or(fromOpts, fromPillar)), nil
}

// command returns the tool that makes environments, with its options.
func (a makeArgs) command(c *function.Call) ([]string, error) {
	tool, err := a.configuredTool(c)
	if err != nil {
		return nil, err
	}

	var words []string
	addIf := func(wanted bool, word string) {
		if wanted {
			words = append(words, word)
		}
	}

	isModule := tool == "venv" || tool == "" && !systool.Installed(c.Ctx, "virtualenv")
	if isModule {
		words = []string{cmp.Or(a.Python, "python3"), "-m", "venv"}
	} else {
		words = []string{cmp.Or(tool, "virtualenv")}
		addIf(a.Python != "", "--python="+a.Python)
	}

	isVenv := isModule || strings.Contains(tool, "pyvenv")
	addIf(a.SystemSitePackages, "--system-site-packages")
	addIf(a.Clear, "--clear")
	addIf(a.Symlinks, "--symlinks")
	addIf(a.Upgrade, "--upgrade")
	addIf(a.NeverDownload && !isVenv, "--never-download") // venv never downloads
	for _, folder := range value.CommaTexts(value.Str(strings.Join(a.ExtraSearchDir, ","))) {
		words = append(words, "--extra-search-dir="+folder)
	}
	addIf(a.Prompt != "", "--prompt="+a.Prompt)
	return words, nil
}

// makeEnvironment returns what cmd.run_all does. env is that function's argument.
func (a makeArgs) makeEnvironment(c *function.Call, path string, env value.Value) (*value.Dict, error) {
	if !filepath.IsAbs(path) {
		return nil, function.BadArgument("the environment needs an absolute path")
	}
	command, err := a.command(c)
	if err != nil {
		return nil, err
	}

	options := value.NewDict()
	if _, isSaltenv := env.(value.Str); !isSaltenv { // as env was used before there was saltenv
		options.Set("env", env)
	}
	return pip.RunAll(c, a.User, append(command, path), options)
}

type createArgs struct {
	Path string `arg:"path" doc:"the environment's absolute path"`
	makeArgs
	_   function.NoEffect `arg:"saltenv=None" doc:"nothing is fetched"`
	_   function.KeywordsOnly
	Env value.Value `arg:"env=None" doc:"environment variables for the tool, as for cmd.run"`
	_   function.IgnoredKeywords
}

func create(c *function.Call, a createArgs) (value.Value, error) {
	result, err := a.makeEnvironment(c, a.Path, a.Env)
	if value.Truth(result.At("retcode")) {
		c.Retcode = function.RetcodeFailed
	}
	return result, err
}

// runPython runs an environment's interpreter, as a user unless that is empty, and returns what it prints.
func runPython(c *function.Call, path, user string, args ...string) (string, error) {
	python := pip.Interpreter(path)
	if python == "" {
		return "", fmt.Errorf("%s is not a virtual environment", path)
	}
	return pip.Stdout(pip.RunAll(c, user, append([]string{python}, args...), nil))
}

type sitePackagesArgs struct {
	Venv string `arg:"venv" doc:"the environment's path"`
}

func sitePackages(c *function.Call, a sitePackagesArgs) (value.Value, error) {
	folder, err := runPython(c, a.Venv, "", "-c", "import sysconfig; print(sysconfig.get_path('purelib'))")
	return value.Str(folder), err
}
