package mount

import "github.com/brinemesh/brine/internal/sls/module"

// Module declares the mount module.
var Module = module.Module{
	Name:      "mount",
	Functions: functions,
	States:    stateFunctions,
	StatesUse: "mount",
}
