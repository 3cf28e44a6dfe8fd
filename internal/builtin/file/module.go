package file

import "github.com/brinemesh/brine/internal/sls/module"

// Module declares the file module.
var Module = module.Module{
	Name:      "file",
	Functions: functions,
	States:    stateFunctions,
	StatesUse: "file",
}
