package agent

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/brinemesh/brine/internal/builtin"
	"github.com/brinemesh/brine/internal/function"
)

// builtInFunctions is shared by all the agents of a process.
var builtInFunctions = sync.OnceValue(builtin.Functions)

// fileNames are the files of Salt's modules, where they differ from the module: disable_modules takes those.
var fileNames = sync.OnceValue(func() map[string]string {
	return map[string]string{
		"cmdmod": "cmd", "aptpkg": "pkg", "yumpkg": "pkg", "zypperpkg": "pkg", "apkpkg": "pkg", "pacmanpkg": "pkg",
		"systemd_service": "service", "debian_service": "service", "rh_service": "service", "gentoo_service": "service", "linux_service": "service",
		"useradd": "user", "groupadd": "group", "linux_shadow": "shadow", "linux_sysctl": "sysctl", "localemod": "locale", "debconfmod": "debconf",
		"virtualenv_mod": "virtualenv", "mod_random": "random", "logmod": "log", "sysmod": "sys", "ini_manage": "ini",
	}
})

// moduleBehind returns the execution module whose work a built-in state module does, or "" if there is none.
func moduleBehind(stateModule string) string {
	switch stateModule {
	case "test", "module", "salt":
		return ""
	case "ssh_auth", "ssh_known_hosts":
		return "ssh"
	}
	return cmp.Or(map[string]string{"alias": "aliases", "host": "hosts", "pkgrepo": "pkg", "beacon": "beacons"}[stateModule], stateModule)
}

func (in *instance) setGates() {
	if len(in.settings.DisableModules)+len(in.settings.WhitelistModules) == 0 {
		return
	}
	in.env.Functions, in.env.StateGate = in.env.Functions.Behind(in.functionGate), function.Gate(in.stateGate)
}

func (in *instance) functionGate(function string, _ bool) error {
	name, _, _ := strings.Cut(function, ".")
	return in.checkModule(name)
}

// stateGate is needed because a built-in state does its work without calling the execution module.
func (in *instance) stateGate(function string, builtIn bool) error {
	name, _, _ := strings.Cut(function, ".")
	if name = moduleBehind(name); builtIn && name != "" {
		return in.checkModule(name)
	}
	return nil
}

func (in *instance) checkModule(name string) error {
	s := in.settings
	switch {
	case slices.ContainsFunc(s.DisableModules, func(entry string) bool { return entry == name || fileNames()[entry] == name }):
		return fmt.Errorf("the setting disable_modules rules out the module %s", name)
	case len(s.WhitelistModules) > 0 && !slices.Contains(s.WhitelistModules, name):
		return fmt.Errorf("the setting whitelist_modules rules out the module %s", name)
	}
	return nil
}
