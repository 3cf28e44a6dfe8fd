package environ

import "github.com/brinemesh/brine/internal/sls/module"

// Module declares the environ module.
var Module = module.Module{
	Name:      "environ",
	Functions: functions,
	States:    stateFunctions,
	StatesUse: "environ",
}
