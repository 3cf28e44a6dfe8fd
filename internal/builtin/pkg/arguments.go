package pkg

import (
	"cmp"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/pkgmgr"
	"github.com/brinemesh/brine/internal/lang/value"
)

// optionParams are the keywords that Salt's pkg functions hand on to the tools.
const optionParams = `fromrepo:list=None repo:list=None enablerepo:list=None disablerepo:list=None disableexcludes:str=None setopt:list=None
	exclude:list=None skip_verify:bool=False install_recommends:bool=None no_recommends:bool=False only_upgrade:bool=False
	force_yes:bool=False force_conf_new:bool=False allow_downgrades:bool=False downloadonly:bool=False download_only:bool=False
	dist_upgrade:bool=False reinstall:bool=False update_holds:bool=False ignore_epoch:bool=None cache_valid_time:int=0
	normalize:bool=True obsoletes:bool=True cacheonly:bool=False check_update:bool=True
	novendorchange:bool=True allowvendorchange:bool=False ignore_repo_failure:bool=False
	!inclusion_detection=False !includes=None !gpgautoimport=False !repos=None !get_extra_options=False
	env=None verify_ssl:bool=True saltenv:str=None !root=None !diff_attr=None !advisory_ids=None !branch=None !minimal=False !dryrun=False`

// AdvisoryParams declares the arguments that limit an upgrade on dnf to some kinds of fixes.
const AdvisoryParams = "security:bool=False, bugfix:bool=False, enhancement:bool=False, advisory:list=None, cve:list=None, bz:list=None"

// Params returns a function's own parameters, followed by those that Open reads and that it does not declare itself.
func Params(own string) string {
	params := []string{own}
	if !strings.Contains(own, "*") {
		params = append(params, "*")
	}

	nameOf := func(param string) string {
		return strings.TrimLeft(param[:strings.IndexAny(param+":", ":=")], "!~")
	}
	declared := map[string]bool{}
	for param := range strings.SplitSeq(own, ", ") {
		declared[nameOf(param)] = true
	}
	for option := range strings.FieldsSeq(optionParams) {
		if !declared[nameOf(option)] {
			params = append(params, option)
		}
	}
	return strings.Join(append(params, "**kwargs"), ", ")
}

// commaList reads a list argument, whose items may hold several with commas between them.
func commaList(c *function.Call, name string) []string {
	return strings.FieldsFunc(strings.Join(c.Strings(name), ","), func(r rune) bool { return r == ',' || r == ' ' })
}

// Open returns the package manager with the options of a call that has Params.
func Open(c *function.Call, saltenv string) (*pkgmgr.Manager, error) {
	options := pkgmgr.Options{
		FromRepo: c.Strings("fromrepo"), EnableRepos: commaList(c, "enablerepo"), DisableRepos: commaList(c, "disablerepo"),
		Settings: commaList(c, "setopt"), Exclude: commaList(c, "exclude"), DisableExcludes: c.Str("disableexcludes"),
		SkipVerify: c.Bool("skip_verify"), ForceYes: c.Bool("force_yes"), ForceConfNew: c.Bool("force_conf_new"),
		AllowDowngrades: c.Bool("allow_downgrades"), OnlyUpgrade: c.Bool("only_upgrade"), DownloadOnly: c.Bool("downloadonly") || c.Bool("download_only"),
		DistUpgrade: c.Bool("dist_upgrade"), Reinstall: c.Bool("reinstall"), UpdateHolds: c.Bool("update_holds"), FailHard: c.Declares("failhard") && c.Bool("failhard"),
		CacheSeconds: c.Int("cache_valid_time"), Insecure: c.Has("verify_ssl") && !c.Bool("verify_ssl"), Saltenv: cmp.Or(saltenv, c.Str("saltenv")),

		Advisories:        advisories(c),
		KeepArch:          c.Has("normalize") && !c.Bool("normalize"),
		NoObsoletes:       c.Has("obsoletes") && !c.Bool("obsoletes"),
		CacheOnly:         c.Bool("cacheonly"),
		ExpireOnly:        !c.Bool("check_update"),
		ChangeVendor:      c.Bool("allowvendorchange") || !c.Bool("novendorchange"),
		IgnoreRepoFailure: c.Bool("ignore_repo_failure"),
		RefreshOnlyStale:  c.Optional("force") == value.False,
	}
	if !value.Truth(c.Value("fromrepo")) {
		options.FromRepo = c.Strings("repo")
	}
	options.FromRepo = slices.DeleteFunc(options.FromRepo, func(name string) bool { return name == "" })
	if c.Has("install_recommends") || c.Bool("no_recommends") {
		options.Recommends = new(c.Bool("install_recommends"))
	}
	if c.Has("ignore_epoch") {
		options.IgnoreEpoch = new(c.Bool("ignore_epoch"))
	}
	for _, item := range items(c.Value("env")) {
		variables, ok := item.(*value.Dict)
		if !ok {
			return nil, function.BadArgument("argument 'env' must be a dictionary, or a list of them")
		}
		for name, v := range variables.All() {
			options.Env = append(options.Env, value.Text(name)+"="+value.Text(v))
		}
	}
	return pkgmgr.New(c, options)
}

// advisories returns dnf's options for the AdvisoryParams, if the call declares them.
func advisories(c *function.Call) []string {
	var flags []string
	for _, name := range []string{"security", "bugfix", "enhancement"} {
		if c.Optional(name) == value.True {
			flags = append(flags, "--"+name)
		}
	}
	for _, name := range []string{"advisory", "cve", "bz"} {
		if value.Truth(c.Optional(name)) {
			flags = append(flags, "--"+name+"="+strings.Join(commaList(c, name), ","))
		}
	}
	return flags
}

// items returns a list's items, or another value as the only one.
func items(v value.Value) []value.Value {
	if list, isList := value.Sequence(v); isList || !value.Truth(v) {
		return list
	}
	return []value.Value{v}
}

func text(v value.Value) string {
	if value.IsNone(v) || v == value.False {
		return ""
	}
	return value.Text(v)
}

// Packages reads the arguments pkgs or sources, or else name and version.
func Packages(c *function.Call, m *pkgmgr.Manager) ([]pkgmgr.Wanted, error) {
	argument := func(name string) value.Value {
		if !c.Declares(name) {
			return value.None
		}
		return c.Value(name)
	}
	pkgs, sources := items(argument("pkgs")), items(argument("sources"))
	if len(pkgs) > 0 && len(sources) > 0 {
		return nil, function.BadArgument("only one of 'pkgs' and 'sources' may be given")
	}
	if _, isList := value.Sequence(argument("pkgs")); !isList && len(pkgs)+len(sources) == 0 && c.Str("name") != "" {
		for name := range strings.SplitSeq(c.Str("name"), ",") {
			pkgs = append(pkgs, value.NewDict().Set(strings.TrimSpace(name), argument("version")))
		}
	}
	var packages []pkgmgr.Wanted
	for _, item := range slices.Concat(pkgs, sources) {
		pairs, isDict := item.(*value.Dict)
		if _, isList := value.Sequence(item); isList || value.IsNone(item) {
			return nil, function.BadArgument("each package must be a name, or a name with its version or source")
		} else if !isDict {
			pairs = value.NewDict().Set(value.Text(item), value.None)
		}
		for name, detail := range pairs.All() {
			wanted, err := readPackage(m, value.Text(name), detail, len(sources) > 0)
			if err != nil {
				return nil, err
			}
			packages = append(slices.DeleteFunc(packages, func(w pkgmgr.Wanted) bool { return w == wanted }), wanted)
		}
	}
	return packages, nil
}

// requiredPackages is Packages for a function that has nothing to do without them. An empty list passes.
func requiredPackages(c *function.Call, m *pkgmgr.Manager) ([]pkgmgr.Wanted, error) {
	if !c.Has("name") && !c.Has("pkgs") && value.IsNone(c.Optional("sources")) {
		return nil, function.BadArgument("a package must be given, as 'name', 'pkgs' or 'sources'")
	}
	return Packages(c, m)
}

func readPackage(m *pkgmgr.Manager, name string, detail value.Value, isSource bool) (wanted pkgmgr.Wanted, err error) {
	name, version, _ := strings.Cut(name, "=")
	wanted, err = m.Package(name)
	if err != nil {
		return wanted, err
	}
	if !isSource {
		wanted.Version = cmp.Or(text(detail), version)
		_, err = m.Matching(nil, wanted.Version, false)
	} else if wanted.Source = text(detail); wanted.Source == "" {
		err = function.BadArgument("each item of 'sources' must be a name with the URL or path of its file")
	}
	return wanted, err
}

// named reads the packages that a function takes as *args.
func named(c *function.Call, m *pkgmgr.Manager) ([]pkgmgr.Wanted, error) {
	var all []pkgmgr.Wanted
	for _, arg := range c.Rest {
		wanted, err := m.Package(value.Text(arg))
		if err != nil {
			return nil, err
		}
		all = append(all, wanted)
	}
	return all, nil
}

// OnlyNames returns the names of packages that are to be upgraded, which is to the package manager's candidate.
func OnlyNames(packages []pkgmgr.Wanted) ([]string, error) {
	for _, wanted := range packages {
		if wanted.Version != "" && wanted.Version != pkgmgr.Latest {
			return nil, function.BadArgument("an upgrade takes no version, as %s has; install that version instead", wanted.Name)
		}
	}
	return pkgmgr.Names(packages), nil
}
