// Package sysctl reads and sets the Linux kernel's parameters, through /proc/sys.
package sysctl

import (
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/sls/module"
)

// Module declares the sysctl module.
var Module = module.Module{
	Name:      "sysctl",
	SaltFiles: []string{"linux_sysctl"},
	Platforms: function.Linux,
	Functions: functions,
	States:    states,
	StatesUse: "sysctl",
}
