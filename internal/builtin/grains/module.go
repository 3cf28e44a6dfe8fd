package grains

import "github.com/brinemesh/brine/internal/sls/module"

// Module declares the grains module.
var Module = module.Module{
	Name:      "grains",
	OnProxy:   true,
	Functions: functions,
	States:    stateFunctions,
	StatesUse: "grains",
}
