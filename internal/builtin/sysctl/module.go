package sysctl

import "github.com/brinemesh/brine/internal/sls/module"

// Module declares the sysctl module.
var Module = module.Module{
	Name:      "sysctl",
	SaltFiles: []string{"linux_sysctl"},
	Functions: functions,
	States:    stateFunctions,
	StatesUse: "sysctl",
}
