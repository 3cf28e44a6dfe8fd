// Package service starts, stops and enables services.
package service

import (
	"runtime"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/module"
)

// Module declares the service module.
var Module = module.Module{
	Name: "service",
	SaltFiles: []string{
		"systemd_service", "debian_service", "rh_service", "gentoo_service", "linux_service", "win_service",
	},
	SaltFile:  saltFile,
	Platforms: []string{"linux", "windows"},
	Functions: functions,
	States:    states,
	StatesUse: "service",
}

// saltFile returns the file that Salt would load, which goes by the grains.
func saltFile(c *function.Call) string {
	if runtime.GOOS == "windows" {
		return "win_service"
	}
	if c.Grains().At("init") == value.Str("systemd") {
		return "systemd_service"
	}

	switch value.Text(c.Grains().At("os_family")) {
	case "Debian":
		return "debian_service"
	case "RedHat", "Suse":
		return "rh_service"
	case "Alpine", "Gentoo":
		return "gentoo_service"
	}
	if runtime.GOOS == "linux" {
		return "linux_service"
	}
	return "service"
}
