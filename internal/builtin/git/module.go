package git

import "github.com/brinemesh/brine/internal/sls/module"

// Module declares the git module.
var Module = module.Module{
	Name:      "git",
	Functions: functions,
	States:    stateFunctions,
	StatesUse: "git",
}
