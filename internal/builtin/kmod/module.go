// Package kmod lists, loads and unloads the Linux kernel's modules.
package kmod

import (
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/sls/module"
)

// Module declares the kmod module.
var Module = module.Module{
	Name:      "kmod",
	Platforms: function.Linux,
	Functions: functions,
	States:    states,
	StatesUse: "kmod",
}
