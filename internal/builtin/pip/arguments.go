package pip

import (
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
)

// configArgs say which pip runs, and how.
type configArgs struct {
	BinEnv string `arg:"bin_env=None" doc:"a virtual environment's folder, a Python or a pip; by default, the pip3 or pip on the PATH"`
	User   string `arg:"user=None" doc:"the user who runs pip"`
	Cwd    string `arg:"cwd=None" doc:"the folder in which pip runs"`
}

func (a configArgs) config() Config { return Config{Location: a.BinEnv, User: a.User, Cwd: a.Cwd} }

// InstallArgs are the arguments of an installation, except for its packages.
// The refused ones are gone from pip itself.
type InstallArgs struct {
	Requirements    []value.Value     `arg:"requirements=None" doc:"files of requirements, which may be salt:// files"`
	BinEnv          string            `arg:"bin_env=None" doc:"a virtual environment's folder, a Python or a pip; by default, the pip3 or pip on the PATH"`
	_               function.Refused  `arg:"use_wheel=False"`
	_               function.Refused  `arg:"no_use_wheel=False"`
	Log             string            `arg:"log=None" doc:"a file for pip's full log"`
	Proxy           value.Value       `arg:"proxy=None" doc:"the proxy server's URL"`
	Timeout         string            `arg:"timeout=None" doc:"seconds that pip waits on a connection"`
	Editable        []value.Value     `arg:"editable=None" doc:"projects to install in editable mode, by path or URL"`
	FindLinks       []value.Value     `arg:"find_links=None" doc:"pages or folders in which to look for packages"`
	IndexURL        string            `arg:"index_url=None" doc:"the package index, in place of the default one"`
	ExtraIndexURL   []value.Value     `arg:"extra_index_url=None" doc:"further package indexes"`
	NoIndex         bool              `arg:"no_index=False" doc:"use no index, and look only at find_links"`
	_               function.Refused  `arg:"mirrors=None"`
	_               function.Refused  `arg:"build=None"`
	Target          string            `arg:"target=None" doc:"a folder to install into, in place of the environment"`
	_               function.Refused  `arg:"download=None"`
	DownloadCache   string            `arg:"download_cache=None" doc:"an older name for cache_dir"`
	Source          string            `arg:"source=None" doc:"the folder into which editable projects are checked out"`
	Upgrade         bool              `arg:"upgrade=False" doc:"take the newest version that fits"`
	ForceReinstall  bool              `arg:"force_reinstall=False" doc:"install a package again although it is there"`
	IgnoreInstalled bool              `arg:"ignore_installed=False" doc:"write over what is installed, without removing it"`
	ExistsAction    string            `arg:"exists_action=None" doc:"for a path that exists: s to switch, i to ignore, w to wipe, b to back up"`
	NoDeps          bool              `arg:"no_deps=False" doc:"leave dependencies out"`
	_               function.Refused  `arg:"no_install=False"`
	_               function.Refused  `arg:"no_download=False"`
	GlobalOptions   []value.Value     `arg:"global_options=None" doc:"options for setup.py, before its command"`
	InstallOptions  []value.Value     `arg:"install_options=None" doc:"options for setup.py install"`
	User            string            `arg:"user=None" doc:"the user who runs pip"`
	Cwd             string            `arg:"cwd=None" doc:"the folder in which pip runs"`
	PreReleases     bool              `arg:"pre_releases=False" doc:"accept pre-releases too"`
	Cert            string            `arg:"cert=None" doc:"a file of the certificate authorities to trust"`
	_               function.Refused  `arg:"allow_all_external=False"`
	_               function.Refused  `arg:"allow_external=None"`
	_               function.Refused  `arg:"allow_unverified=None"`
	_               function.Refused  `arg:"process_dependency_links=False"`
	Saltenv         string            `arg:"saltenv=None" doc:"the environment of salt:// files"`
	EnvVars         *value.Dict       `arg:"env_vars=None" doc:"environment variables for pip"`
	_               function.NoEffect `arg:"use_vt=False" doc:"the output is returned either way"`
	TrustedHost     []value.Value     `arg:"trusted_host=None" doc:"hosts to trust without valid HTTPS"`
	NoCacheDir      bool              `arg:"no_cache_dir=False" doc:"use no cache"`
	ExtraArgs       []value.Value     `arg:"extra_args=None" doc:"further options for pip, each a word or a dictionary of option and value"`
	CacheDir        string            `arg:"cache_dir=None" doc:"the folder of pip's cache"`
	NoBinary        []value.Value     `arg:"no_binary=None" doc:"packages to build from source, or :all:"`
	_               function.NoEffect `arg:"disable_version_check=False" doc:"pip never checks its own version"`
	_               function.IgnoredKeywords
}

// Config returns the pip that the installation uses.
func (a InstallArgs) Config() Config {
	return Config{Location: a.BinEnv, User: a.User, Cwd: a.Cwd, Env: a.EnvVars, Target: a.Target}
}

// HasRequirements reports whether a file of requirements is named.
func (a InstallArgs) HasRequirements() bool { return len(nonEmpty(a.Requirements)) > 0 }

func (a InstallArgs) hasEditable() bool { return len(nonEmpty(a.Editable)) > 0 }

// flags returns pip's options, except for the files of requirements.
func (a InstallArgs) flags() []string {
	var flags []string
	addIf := func(flag string, wanted bool) {
		if wanted {
			flags = append(flags, flag)
		}
	}
	add := func(flag string, texts ...string) {
		for _, text := range texts {
			addIf(flag+"="+text, text != "")
		}
	}

	// Where packages come from.
	addIf("--proxy="+value.Text(a.Proxy), value.Truth(a.Proxy))
	add("--timeout", a.Timeout)
	add("--editable", nonEmpty(a.Editable)...)
	add("--find-links", nonEmpty(a.FindLinks)...)
	add("--index-url", a.IndexURL)
	add("--extra-index-url", nonEmpty(a.ExtraIndexURL)...)
	addIf("--no-index", a.NoIndex)
	add("--cert", a.Cert)
	add("--trusted-host", nonEmpty(a.TrustedHost)...)

	// Where pip writes.
	add("--log", a.Log)
	add("--target", a.Target)
	add("--src", a.Source)
	add("--cache-dir", a.DownloadCache)
	addIf("--no-cache-dir", a.NoCacheDir)
	add("--cache-dir", a.CacheDir)

	// What it installs, and how.
	addIf("--upgrade", a.Upgrade)
	addIf("--force-reinstall", a.ForceReinstall)
	addIf("--ignore-installed", a.IgnoreInstalled)
	add("--exists-action", a.ExistsAction)
	addIf("--no-deps", a.NoDeps)
	add("--global-option", nonEmpty(a.GlobalOptions)...)
	add("--install-option", nonEmpty(a.InstallOptions)...)
	addIf("--pre", a.PreReleases)
	add("--no-binary", nonEmpty(a.NoBinary)...)

	return append(flags, extraWords(a.ExtraArgs)...)
}

// extraWords reads the argument extra_args.
func extraWords(items []value.Value) []string {
	var words []string
	for _, item := range items {
		pairs, isDict := item.(*value.Dict)
		if !isDict {
			words = append(words, value.Text(item))
		}
		for flag, v := range pairs.All() {
			words = append(words, value.Text(flag), value.Text(v))
		}
	}
	return words
}

// nonEmpty returns the texts of a list argument, without the likes of False and "". A lone text may hold several,
// with commas between them.
func nonEmpty(items []value.Value) []string {
	items = slices.DeleteFunc(slices.Clone(items), func(item value.Value) bool { return !value.Truth(item) })
	if len(items) == 1 {
		return value.CommaTexts(items[0])
	}

	var texts []string
	for _, item := range items {
		if text := strings.TrimSpace(value.Text(item)); text != "" {
			texts = append(texts, text)
		}
	}
	return texts
}

// removalArgs are the arguments of a removal, except for its packages.
type removalArgs struct {
	Requirements []value.Value `arg:"requirements=None" doc:"files of requirements, whose packages are removed too"`
	BinEnv       string        `arg:"bin_env=None" doc:"a virtual environment's folder, a Python or a pip; by default, the pip3 or pip on the PATH"`
	Log          string        `arg:"log=None" doc:"a file for pip's full log"`
	Proxy        value.Value   `arg:"proxy=None" doc:"the proxy server's URL"`
	Timeout      string        `arg:"timeout=None" doc:"seconds that pip waits on a connection"`
	User         string        `arg:"user=None" doc:"the user who runs pip"`
	Cwd          string        `arg:"cwd=None" doc:"the folder in which pip runs"`
}

// asInstallArgs returns the same arguments in the struct that knows pip's options for them.
func (a removalArgs) asInstallArgs(saltenv string) InstallArgs {
	return InstallArgs{
		Requirements: a.Requirements, BinEnv: a.BinEnv, Log: a.Log, Proxy: a.Proxy, Timeout: a.Timeout,
		User: a.User, Cwd: a.Cwd, Saltenv: saltenv,
	}
}
