package test

import "github.com/brinemesh/brine/internal/sls/module"

// Module declares the test module.
var Module = module.Module{
	Name:      "test",
	OnProxy:   true,
	Functions: functions,
	States:    stateFunctions,
}
