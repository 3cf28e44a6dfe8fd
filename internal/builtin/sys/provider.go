package sys

import (
	"runtime"

	"github.com/brinemesh/brine/internal/builtin/pkg"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
)

// Provider returns the name of the file that provides an execution module in Salt, on this machine.
func Provider(c *function.Call, name string) string {
	switch name {
	case "pkg":
		return pkg.Module.Provider(c)
	case "service":
		return serviceProvider(c.Grains())
	case "user":
		return onLinux("useradd", name)
	case "group":
		return onLinux("groupadd", name)
	case "shadow", "sysctl":
		return onLinux("linux_"+name, name)
	case "cmd", "locale", "debconf", "log", "sys":
		return name + "mod"
	case "virtualenv":
		return "virtualenv_mod"
	case "random":
		return "mod_random"
	case "ini":
		return "ini_manage"
	}
	return name
}

func onLinux(file, otherwise string) string {
	if runtime.GOOS == "linux" {
		return file
	}
	return otherwise
}

func serviceProvider(grains *value.Dict) string {
	if runtime.GOOS == "windows" {
		return "win_service"
	}
	if grains.At("init") == value.Str("systemd") {
		return "systemd_service"
	}

	switch value.Text(grains.At("os_family")) {
	case "Debian":
		return "debian_service"
	case "RedHat", "Suse":
		return "rh_service"
	case "Alpine", "Gentoo":
		return "gentoo_service"
	}
	return onLinux("linux_service", "service")
}
