package service

import "github.com/brinemesh/brine/internal/sls/module"

// Module declares the service module.
var Module = module.Module{
	Name:      "service",
	SaltFiles: []string{"systemd_service", "debian_service", "rh_service", "gentoo_service", "linux_service"},
	Functions: functions,
	States:    stateFunctions,
	StatesUse: "service",
}
