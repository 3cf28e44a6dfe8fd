package pkg

import (
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/pkgmgr"
	"github.com/brinemesh/brine/internal/lang/value"
)

// toolArgs are the keywords that every pkg function and state hands on to the package manager.
type toolArgs struct {
	_ function.KeywordsOnly

	FromRepo        []string `arg:"fromrepo=None" doc:"apt's target release, or the only repositories that other tools use"`
	Repo            []string `arg:"repo=None" doc:"an older name for fromrepo"`
	EnableRepo      []string `arg:"enablerepo=None" doc:"repositories that dnf uses although they are disabled"`
	DisableRepo     []string `arg:"disablerepo=None" doc:"repositories that dnf leaves out"`
	DisableExcludes string   `arg:"disableexcludes=None" doc:"whose excludes dnf ignores: all, main or a repository"`
	SetOpt          []string `arg:"setopt=None" doc:"settings for dnf, each as name=value"`
	Exclude         []string `arg:"exclude=None" doc:"packages that dnf leaves alone; other tools refuse it"`

	InstallRecommends function.Opt[bool] `arg:"install_recommends=None" doc:"whether to add recommended packages"`
	NoRecommends      bool               `arg:"no_recommends=False" doc:"leave recommended packages out"`
	IgnoreEpoch       function.Opt[bool] `arg:"ignore_epoch=None" doc:"compare versions without their epochs; by default, only an exact version that names none"`

	SkipVerify      bool `arg:"skip_verify=False" doc:"accept packages without a trusted signature"`
	OnlyUpgrade     bool `arg:"only_upgrade=False" doc:"install no package that is missing"`
	ForceYes        bool `arg:"force_yes=False" doc:"give apt --force-yes"`
	ForceConfNew    bool `arg:"force_conf_new=False" doc:"let apt replace configuration files that were edited"`
	AllowDowngrades bool `arg:"allow_downgrades=False" doc:"let apt downgrade packages that were not named"`
	DownloadOnly    bool `arg:"downloadonly=False" doc:"fetch the packages, and do not install them"`
	DownloadOnlyToo bool `arg:"download_only=False" doc:"the same as downloadonly"`
	DistUpgrade     bool `arg:"dist_upgrade=False" doc:"let an upgrade by apt or zypper add and remove packages"`
	Reinstall       bool `arg:"reinstall=False" doc:"install a package again although it is there"`
	UpdateHolds     bool `arg:"update_holds=False" doc:"let dnf and zypper change a held package"`
	CacheValidTime  int  `arg:"cache_valid_time=0" doc:"seconds for which apt's lists need no refresh"`
	Normalize       bool `arg:"normalize=True" doc:"drop the machine's own architecture from names"`
	Obsoletes       bool `arg:"obsoletes=True" doc:"let dnf replace obsolete packages"`
	CacheOnly       bool `arg:"cacheonly=False" doc:"have dnf work from its cache alone"`
	CheckUpdate     bool `arg:"check_update=True" doc:"have a refresh fetch dnf's lists, and not only expire them"`

	NoVendorChange    bool `arg:"novendorchange=True" doc:"have zypper keep each package's vendor"`
	AllowVendorChange bool `arg:"allowvendorchange=False" doc:"let zypper change vendors, whatever novendorchange says"`
	IgnoreRepoFailure bool `arg:"ignore_repo_failure=False" doc:"go on if zypper cannot read a repository"`

	Env       value.Value `arg:"env=None" doc:"variables for the tools, as a dictionary or a list of them"`
	VerifySSL bool        `arg:"verify_ssl=True" doc:"check the certificate of a server in sources"`
	Saltenv   string      `arg:"saltenv=None" doc:"the environment of salt:// files"`

	_ function.Refused `arg:"inclusion_detection=False"`
	_ function.Refused `arg:"includes=None"`
	_ function.Refused `arg:"gpgautoimport=False"`
	_ function.Refused `arg:"repos=None"`
	_ function.Refused `arg:"get_extra_options=False"`
	_ function.Refused `arg:"root=None"`
	_ function.Refused `arg:"diff_attr=None"`
	_ function.Refused `arg:"advisory_ids=None"`
	_ function.Refused `arg:"branch=None"`
	_ function.Refused `arg:"minimal=False"`
	_ function.Refused `arg:"dryrun=False"`
}

// commonArgs ends the arguments of a function.
type commonArgs struct {
	toolArgs
	_ function.IgnoredKeywords
}

// withTools is a struct of arguments that embeds toolArgs.
type withTools interface{ tools() toolArgs }

func (a toolArgs) tools() toolArgs { return a }

// withOptions is a struct with further arguments for the package manager, beyond toolArgs.
type withOptions interface{ addOptions(*pkgmgr.Options) }

// optionsOf returns what a struct of arguments asks of the package manager.
func optionsOf(args withTools) (pkgmgr.Options, error) {
	a := args.tools()
	options := pkgmgr.Options{
		FromRepo:        a.fromRepo(),
		EnableRepos:     commaWords(a.EnableRepo),
		DisableRepos:    commaWords(a.DisableRepo),
		DisableExcludes: a.DisableExcludes,
		Settings:        commaWords(a.SetOpt),
		Exclude:         commaWords(a.Exclude),
		IgnoreEpoch:     a.ignoreEpoch(),

		SkipVerify:        a.SkipVerify,
		OnlyUpgrade:       a.OnlyUpgrade,
		ForceYes:          a.ForceYes,
		ForceConfNew:      a.ForceConfNew,
		AllowDowngrades:   a.AllowDowngrades,
		DownloadOnly:      a.onlyDownloads(),
		DistUpgrade:       a.DistUpgrade,
		Reinstall:         a.Reinstall,
		UpdateHolds:       a.UpdateHolds,
		CacheSeconds:      a.CacheValidTime,
		KeepArch:          !a.Normalize,
		NoObsoletes:       !a.Obsoletes,
		CacheOnly:         a.CacheOnly,
		ExpireOnly:        !a.CheckUpdate,
		ChangeVendor:      a.AllowVendorChange || !a.NoVendorChange,
		IgnoreRepoFailure: a.IgnoreRepoFailure,
	}

	// install_recommends outranks no_recommends. Unset, its value is false.
	if a.InstallRecommends.Set || a.NoRecommends {
		options.Recommends = new(a.InstallRecommends.Value)
	}
	if own, ok := args.(withOptions); ok {
		own.addOptions(&options)
	}

	for _, item := range itemsIfAny(a.Env) {
		variables, ok := item.(*value.Dict)
		if !ok {
			return options, function.BadArgument("argument 'env' must be a dictionary, or a list of them")
		}
		options.Env = append(options.Env, envEntries(variables)...)
	}
	return options, nil
}

func (a toolArgs) fromRepo() []string {
	names := a.FromRepo
	if len(names) == 0 {
		names = a.Repo
	}
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return name == "" })
}

func (a toolArgs) ignoreEpoch() *bool {
	if !a.IgnoreEpoch.Set {
		return nil
	}
	return new(a.IgnoreEpoch.Value)
}

func (a toolArgs) onlyDownloads() bool { return a.DownloadOnly || a.DownloadOnlyToo }

// advisoryArgs limit an upgrade on dnf to some kinds of fixes.
type advisoryArgs struct {
	_ function.KeywordsOnly

	Security    bool     `arg:"security=False" doc:"take only security fixes, on dnf"`
	Bugfix      bool     `arg:"bugfix=False" doc:"take only bug fixes, on dnf"`
	Enhancement bool     `arg:"enhancement=False" doc:"take only enhancements, on dnf"`
	Advisory    []string `arg:"advisory=None" doc:"take only what these advisories name, on dnf"`
	CVE         []string `arg:"cve=None" doc:"take only the fixes for these CVE ids, on dnf"`
	BZ          []string `arg:"bz=None" doc:"take only the fixes for these Bugzilla ids, on dnf"`
}

func (a advisoryArgs) addOptions(options *pkgmgr.Options) {
	add := func(wanted bool, flag string) {
		if wanted {
			options.Advisories = append(options.Advisories, flag)
		}
	}

	add(a.Security, "--security")
	add(a.Bugfix, "--bugfix")
	add(a.Enhancement, "--enhancement")
	add(len(a.Advisory) > 0, "--advisory="+strings.Join(commaWords(a.Advisory), ","))
	add(len(a.CVE) > 0, "--cve="+strings.Join(commaWords(a.CVE), ","))
	add(len(a.BZ) > 0, "--bz="+strings.Join(commaWords(a.BZ), ","))
}

// commaWords splits each item at commas and spaces, as dnf does with its options.
func commaWords(items []string) []string {
	return strings.Fields(strings.ReplaceAll(strings.Join(items, " "), ",", " "))
}

// itemsIfAny is value.Items, except that what a template leaves of an empty list, such as "" or False, has none.
func itemsIfAny(v value.Value) []value.Value {
	if !value.Truth(v) {
		return nil
	}
	return value.Items(v)
}
