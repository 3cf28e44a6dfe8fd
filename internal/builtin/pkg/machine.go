package pkg

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/pkgmgr"
	"github.com/brinemesh/brine/internal/lang/value"
)

var (
	kindsByFamily = map[string]pkgmgr.Kind{
		"Debian": pkgmgr.Apt, "RedHat": pkgmgr.DNF, "Suse": pkgmgr.Zypper, "Alpine": pkgmgr.Apk,
	}
	// kindsByProvider has the names of Salt's modules, without their final "pkg".
	kindsByProvider = map[string]pkgmgr.Kind{
		"apt": pkgmgr.Apt, "yum": pkgmgr.DNF, "dnf": pkgmgr.DNF, "zypper": pkgmgr.Zypper, "apk": pkgmgr.Apk,
	}
	saltFiles = map[pkgmgr.Kind]string{
		pkgmgr.Apt: "aptpkg", pkgmgr.DNF: "yumpkg", pkgmgr.Zypper: "zypperpkg", pkgmgr.Apk: "apkpkg",
	}
)

// kindOf returns the package manager that the setting providers names, or else the one for the os_family grain.
func kindOf(c *function.Call) (pkgmgr.Kind, error) {
	providers := c.Env.Settings.Providers
	if chosen := providers.At("pkg"); value.Truth(chosen) {
		if kind, known := kindsByProvider[strings.TrimSuffix(value.Text(chosen), "pkg")]; known {
			return kind, nil
		}
		// What a site's own provider lacks is left to the machine's usual package manager.
		if c.Env.Functions.Override("pkg") == "" {
			return "", fmt.Errorf("the setting providers names '%s' for pkg; "+
				"brine has aptpkg, yumpkg, zypperpkg and apkpkg", value.Text(chosen))
		}
	}

	family := value.Text(c.Grains().At("os_family"))
	if kind, known := kindsByFamily[family]; known {
		return kind, nil
	}
	return "", fmt.Errorf("brine manages no packages on the os_family '%s'; "+
		"it knows apt, dnf, yum, zypper and apk", family)
}

func saltFile(c *function.Call) string {
	kind, _ := kindOf(c) // without one, the module's own name will do
	return cmp.Or(saltFiles[kind], "pkg")
}

type cacheKey struct{}

// cacheOf returns the cache that all calls of a job share.
func cacheOf(c *function.Call) *pkgmgr.Cache {
	cache, _ := function.Remember(c, cacheKey{}, func() (*pkgmgr.Cache, error) { return &pkgmgr.Cache{}, nil })
	return cache
}

// newManager returns the machine's package manager, as the settings and grains describe it.
func newManager(c *function.Call, options pkgmgr.Options) (*pkgmgr.Manager, error) {
	kind, err := kindOf(c)
	if err != nil {
		return nil, err
	}
	if err := checkOptions(kind, options); err != nil {
		return nil, err
	}

	machine := pkgmgr.Machine{
		Kind:        kind,
		DebianArch:  value.Text(c.Grains().At("osarch")),
		CPUArch:     value.Text(c.Grains().At("cpuarch")),
		LockTimeout: c.Env.Settings.PackageLockTimeout,
		NoScope:     c.Env.Settings.Opts.At("systemd.scope") == value.False,
		Env:         siteVariables(c.Env.Settings.Opts, kind),
		Log:         c.Env.Log,
	}
	return pkgmgr.New(c.Ctx, machine, options, cacheOf(c)), nil
}

// checkOptions refuses an option that limits a change, if the tool lacks it. As in Salt, other tools' options are
// otherwise ignored.
func checkOptions(kind pkgmgr.Kind, options pkgmgr.Options) error {
	var argument string
	switch {
	case kind != pkgmgr.DNF && len(options.Advisories) > 0:
		argument, _, _ = strings.Cut(strings.TrimPrefix(options.Advisories[0], "--"), "=")
	case kind != pkgmgr.DNF && len(options.Exclude) > 0:
		argument = "exclude"
	case kind == pkgmgr.Apk && options.DownloadOnly:
		argument = "downloadonly"
	default:
		return nil
	}
	return function.BadArgument("%s has nothing like '%s', and would change more than was asked", kind, argument)
}

// siteVariables returns the NAME=value entries that the setting system-environment gives the package tools.
func siteVariables(settings *value.Dict, kind pkgmgr.Kind) []string {
	variables := value.NewDict()
	for _, name := range []string{"pkg", saltFiles[kind]} {
		found, _ := value.Traverse(settings.At("system-environment"), "modules:"+name+":_", ":")
		if given, ok := found.(*value.Dict); ok {
			variables.Update(given)
		}
	}
	return envEntries(variables)
}

func envEntries(variables *value.Dict) []string {
	var entries []string
	for name, v := range variables.All() {
		entries = append(entries, value.Text(name)+"="+value.Text(v))
	}
	return entries
}
