package aliases

import "github.com/brinemesh/brine/internal/sls/module"

// Module declares the aliases module.
var Module = module.Module{
	Name:      "aliases",
	Functions: functions,
	States:    stateFunctions,
	StatesUse: "aliases",
}
