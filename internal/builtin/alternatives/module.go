package alternatives

import "github.com/brinemesh/brine/internal/sls/module"

// Module declares the alternatives module.
var Module = module.Module{
	Name:      "alternatives",
	Functions: functions,
	States:    stateFunctions,
	StatesUse: "alternatives",
}
