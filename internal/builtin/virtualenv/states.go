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

var states = []state.Function{
	{
		Name: "virtualenv.managed", Plan: state.With(managed),
		Doc: "Make a Python virtual environment, and install requirements and pip_pkgs in it.",
	},
	{Name: "virtualenv.manage", Plan: state.With(managed), Doc: "The same as virtualenv.managed."},
}

type managedArgs struct {
	Name string `arg:"name" doc:"the environment's absolute path"`
	makeArgs

	Requirements    []value.Value `arg:"requirements=None" doc:"files of requirements to install, which may be salt:// files"`
	PipPkgs         value.Value   `arg:"pip_pkgs=None" doc:"packages to install, as for pip.install"`
	Cwd             string        `arg:"cwd=None" doc:"the folder in which pip runs"`
	IndexURL        string        `arg:"index_url=None" doc:"the package index, in place of the default one"`
	ExtraIndexURL   []value.Value `arg:"extra_index_url=None" doc:"further package indexes"`
	PreReleases     bool          `arg:"pre_releases=False" doc:"accept pre-releases too"`
	NoDeps          bool          `arg:"no_deps=False" doc:"leave dependencies out"`
	Proxy           value.Value   `arg:"proxy=None" doc:"the proxy server's URL, for pip"`
	EnvVars         *value.Dict   `arg:"env_vars=None" doc:"environment variables for pip"`
	NoBinary        []value.Value `arg:"no_binary=None" doc:"packages to build from source, or :all:"`
	DownloadCache   string        `arg:"pip_download_cache=None" doc:"an older name for pip_cache_dir"`
	ExistsAction    string        `arg:"pip_exists_action=None" doc:"for a path that exists: s to switch, i to ignore, w to wipe, b to back up"`
	IgnoreInstalled bool          `arg:"pip_ignore_installed=False" doc:"write over what is installed, without removing it"`
	PipUpgrade      bool          `arg:"pip_upgrade=False" doc:"take the newest version of each package that fits"`
	NoCacheDir      bool          `arg:"pip_no_cache_dir=False" doc:"have pip use no cache"`
	CacheDir        string        `arg:"pip_cache_dir=None" doc:"the folder of pip's cache"`
	FindLinks       []value.Value `arg:"find_links=None" doc:"pages or folders in which to look for packages"`
	NoIndex         bool          `arg:"no_index=False" doc:"use no index, and look only at find_links"`
	TrustedHost     []value.Value `arg:"trusted_host=None" doc:"hosts to trust without valid HTTPS"`
	Cert            string        `arg:"cert=None" doc:"a file of the certificate authorities to trust"`
	Timeout         string        `arg:"timeout=None" doc:"seconds that pip waits on a connection"`
	Log             string        `arg:"log=None" doc:"a file for pip's full log"`
	Editable        []value.Value `arg:"editable=None" doc:"projects to install in editable mode, along with requirements or pip_pkgs"`
	ForceReinstall  bool          `arg:"force_reinstall=False" doc:"install a package again although it is there"`
	ExtraArgs       []value.Value `arg:"extra_args=None" doc:"further options for pip, each a word or a dictionary of option and value"`

	_   function.Refused `arg:"use_wheel=False"`
	_   function.Refused `arg:"no_use_wheel=False"`
	_   function.Refused `arg:"pip_download=None"`
	_   function.Refused `arg:"process_dependency_links=False"`
	Env value.Value      `arg:"env=None" doc:"environment variables for the tool that makes it, as for cmd.run"`
	_   function.IgnoredKeywords
}

func (a managedArgs) forPip(saltenv string) pip.InstallArgs {
	return pip.InstallArgs{
		BinEnv: a.Name, User: a.User, Cwd: a.Cwd, EnvVars: a.EnvVars, Saltenv: saltenv,
		Requirements: a.Requirements, Editable: a.Editable, ExtraArgs: a.ExtraArgs,

		IndexURL: a.IndexURL, ExtraIndexURL: a.ExtraIndexURL, FindLinks: a.FindLinks, NoIndex: a.NoIndex,
		Proxy: a.Proxy, TrustedHost: a.TrustedHost, Cert: a.Cert, Timeout: a.Timeout,

		Log: a.Log, DownloadCache: a.DownloadCache, CacheDir: a.CacheDir, NoCacheDir: a.NoCacheDir,

		Upgrade: a.PipUpgrade, ForceReinstall: a.ForceReinstall, IgnoreInstalled: a.IgnoreInstalled,
		PreReleases: a.PreReleases, NoDeps: a.NoDeps, NoBinary: a.NoBinary, ExistsAction: a.ExistsAction,
	}
}

// environment is the one that a state manages.
type environment struct {
	call     *state.Call
	args     managedArgs
	pipArgs  pip.InstallArgs
	packages []pip.Requirement
	// changes grows as the work goes on.
	changes *value.Dict
}

func managed(c *state.Call, a managedArgs) (state.Plan, error) {
	if !filepath.IsAbs(a.Name) {
		return state.Plan{}, function.BadArgument("argument 'name' must be an absolute path")
	}
	packages, err := pip.Requirements(a.PipPkgs)
	if err != nil {
		return state.Plan{}, err
	}
	e := environment{call: c, args: a, pipArgs: a.forPip(c.Saltenv()), packages: packages, changes: value.NewDict()}

	// The engine checks only for a site's own virtualenv module.
	if by := c.Env.Functions.Override("pip"); by != "" && e.hasPackages() {
		return state.Plan{}, fmt.Errorf("%s replaces the built-in module pip, "+
			"and this state cannot install through it. "+
			"Rename that module, or give the site a virtualenv state module of its own too", by)
	}

	switch {
	case pip.Interpreter(a.Name) == "":
		return e.planCreation("created", "Created new virtualenv"), nil
	case a.Clear:
		e.noteContents()
		return e.planCreation("cleared", "Cleared existing virtualenv"), nil
	}
	return e.planPackages()
}

func (e environment) hasPackages() bool { return len(e.packages) > 0 || e.pipArgs.HasRequirements() }

func (e environment) openPip() (*pip.Pip, error) { return pip.Open(&e.call.Call, e.pipArgs.Config()) }

func (e environment) pythonVersion() (string, error) {
	return runPython(&e.call.Call, e.args.Name, e.args.User, "-V")
}

// planPackages is the plan for an environment that exists.
func (e environment) planPackages() (state.Plan, error) {
	const exists = "virtualenv exists"
	p, err := e.openPip()
	if err != nil {
		return state.Plan{}, err
	}

	// Asking pip costs as much as letting it install, so only a test does.
	if !e.hasPackages() || e.call.Test && !p.WouldInstall(e.packages, e.pipArgs) {
		return state.Unchanged(exists), nil
	}
	return state.Change("Packages would be installed in virtualenv "+e.args.Name, nil, func() (state.Report, error) {
		err := e.install()
		return state.Done(exists, e.changes), err
	}), nil
}

func (e environment) planCreation(participle, done string) state.Plan {
	comment := fmt.Sprintf("Virtualenv %s is set to be %s", e.args.Name, participle)
	return state.Change(comment, e.changes, func() (state.Report, error) {
		if _, err := pip.Stdout(e.args.makeEnvironment(&e.call.Call, e.args.Name, e.args.Env)); err != nil {
			return state.Report{}, fmt.Errorf("make the virtualenv: %w", err)
		}

		version, err := e.pythonVersion()
		e.changes.Set("new", value.Str(version))
		if err == nil && e.hasPackages() {
			err = e.install()
		}
		return state.Done(done, e.changes), err
	})
}

// noteContents reports what clearing will remove. It ignores failures, since those are the usual reason to clear.
func (e environment) noteContents() {
	var frozen []string
	if p, err := e.openPip(); err == nil {
		frozen, _ = p.Freeze()
	}

	version, _ := e.pythonVersion()
	e.changes.Set("cleared_packages", value.StrList(frozen)).Set("old", value.Str(version))
}

// install notes what has changed, even if pip fails.
func (e environment) install() error {
	p, err := e.openPip()
	if err != nil {
		return err
	}
	before, err := p.Freeze()
	if err != nil {
		return err
	}

	_, failure := pip.Stdout(p.Install(e.packages, e.pipArgs))

	after, err := p.Freeze()
	if err == nil && !slices.Equal(before, after) {
		e.changes.Set("packages", value.NewDict().Set("new", onlyIn(after, before)).Set("old", onlyIn(before, after)))
	}
	return cmp.Or(failure, err)
}

// onlyIn returns the lines that the others lack, or as Salt does "" if there are none.
func onlyIn(lines, others []string) value.Value {
	own := slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return slices.Contains(others, line) })
	if len(own) == 0 {
		return value.Str("")
	}
	return value.StrList(own)
}
