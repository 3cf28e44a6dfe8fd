package kmod

import "github.com/brinemesh/brine/internal/sls/module"

// Module declares the kmod module.
var Module = module.Module{
	Name:      "kmod",
	Functions: functions,
	States:    stateFunctions,
	StatesUse: "kmod",
}
