package cmd

import "github.com/brinemesh/brine/internal/sls/module"

// Module declares the cmd module.
var Module = module.Module{
	Name:      "cmd",
	SaltFiles: []string{"cmdmod"},
	OnProxy:   true,
	Functions: functions,
	States:    stateFunctions,
	StatesUse: "cmd",
}
