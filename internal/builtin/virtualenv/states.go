package virtualenv

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/brinemesh/brine/internal/builtin/pip"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/state"
)

const params = "name:str, " + CreateParams + ", requirements:list=None, pip_pkgs=None, cwd:str=None, index_url:str=None, extra_index_url:list=None, " +
	"pre_releases:bool=False, no_deps:bool=False, proxy=None, env_vars:dict=None, no_binary:list=None, pip_download_cache:str=None, pip_exists_action:str=None, " +
	"pip_ignore_installed:bool=False, pip_upgrade:bool=False, pip_no_cache_dir:bool=False, pip_cache_dir:str=None, find_links:list=None, no_index:bool=False, " +
	"trusted_host:list=None, cert:str=None, timeout:str=None, log:str=None, editable:list=None, force_reinstall:bool=False, extra_args:list=None, " +
	"!use_wheel=False, !no_use_wheel=False, !pip_download=None, !process_dependency_links=False, env=None, **kwargs"

var stateFunctions = []state.Function{
	{Name: "virtualenv.managed", Params: params, OldPlan: managed,
		Doc: "Make a Python virtual environment, and install requirements and pip_pkgs in it.\n\nclear makes it afresh on every run."},
	{Name: "virtualenv.manage", Params: params, OldPlan: managed, Doc: "The same as virtualenv.managed."},
}

type environment struct {
	*state.Call
	path     string
	packages []pip.Requirement
	changes  *value.Dict
}

func managed(c *state.Call) (_ state.Plan, err error) {
	e := environment{Call: c, path: c.Str("name"), changes: value.NewDict()}
	if !filepath.IsAbs(e.path) {
		return state.Plan{}, function.BadArgument("argument 'name' must be an absolute path")
	}
	if e.packages, err = pip.Requirements(c.Value("pip_pkgs")); err != nil {
		return state.Plan{}, err
	}
	exists := pip.Interpreter(e.path) != ""
	if exists && !c.Bool("clear") {
		p, err := pip.OpenAt(&c.Call, e.path)
		// Asking pip costs as much as letting it install, so only a test does.
		if err != nil || !e.hasPackages() || c.Test && !p.WouldInstall(e.packages, c.Saltenv()) {
			return state.Unchanged("virtualenv exists"), err
		}
		return state.Change(fmt.Sprintf("Packages would be installed in virtualenv %s", e.path), nil, func() (state.Report, error) {
			return state.Done("virtualenv exists", e.changes), e.install()
		}), nil
	}
	preview, done := "created", "Created new virtualenv"
	if exists {
		preview, done = "cleared", "Cleared existing virtualenv"
		e.noteWhatGoes()
	}
	return state.Change(fmt.Sprintf("Virtualenv %s is set to be %s", e.path, preview), e.changes, func() (state.Report, error) {
		if _, err := pip.Printed(Create(&c.Call, e.path)); err != nil {
			return state.Report{}, fmt.Errorf("make the virtualenv: %w", err)
		}
		version, err := e.version()
		if e.changes.Set("new", value.Str(version)); err == nil && e.hasPackages() {
			err = e.install()
		}
		return state.Done(done, e.changes), err
	}), nil
}

func (e environment) hasPackages() bool {
	return len(e.packages) > 0 || value.Truth(e.Value("requirements"))
}

func (e environment) version() (string, error) {
	return Python(&e.Call.Call, e.path, e.Value("user"), "-V")
}

// noteWhatGoes ignores failures: a broken environment is the usual reason to clear one.
func (e environment) noteWhatGoes() {
	var frozen []string
	if p, err := pip.OpenAt(&e.Call.Call, e.path); err == nil {
		frozen, _ = p.Freeze()
	}
	version, _ := e.version()
	e.changes.Set("cleared_packages", value.StrList(frozen)).Set("old", value.Str(version))
}

func (e environment) install() error {
	p, err := pip.OpenAt(&e.Call.Call, e.path)
	if err != nil {
		return err
	}
	before, err := p.Freeze()
	if err != nil {
		return err
	}
	_, failure := pip.Printed(p.Install(e.packages, e.Saltenv()))
	after, err := p.Freeze()
	if err == nil && !slices.Equal(before, after) {
		e.changes.Set("packages", value.NewDict().Set("new", only(after, before)).Set("old", only(before, after)))
	}
	return cmp.Or(failure, err)
}

// only returns the lines that the others lack, or as Salt does "" if there are none.
func only(lines, others []string) value.Value {
	if lines = slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return slices.Contains(others, line) }); len(lines) > 0 {
		return value.StrList(lines)
	}
	return value.Str("")
}
