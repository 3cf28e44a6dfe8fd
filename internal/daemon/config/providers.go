package config

import (
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/lang/value"
)

// coveredProviders names, by module, the files of Salt's whose work the built-in module does.
// Only pkg is chosen by the setting; the others find the tool that the machine has.
var coveredProviders = map[string]string{
	"pkg":     "apt aptpkg yum yumpkg dnf dnfpkg zypper zypperpkg apk apkpkg",
	"service": "systemd systemd_service debian_service rh_service gentoo_service linux_service win_service",
	"user":    "useradd",
	"group":   "groupadd",
	"shadow":  "shadow linux_shadow",
	"sysctl":  "linux_sysctl",
}

// reviewProviders refuses a provider that brine would pass over for its built-in module.
func (a *Agent) reviewProviders(s *settings) {
	for key, chosen := range a.Providers.All() {
		name, provider := value.Text(key), value.Text(chosen)
		if value.Truth(chosen) && !slices.Contains(strings.Fields(coveredProviders[name]), provider) {
			s.refuse("providers", "names '%s' for %s, which brine does not have; remove that entry, and give a "+
				"module of your own the virtual name '%[2]s'", provider, name)
		}
	}
}
