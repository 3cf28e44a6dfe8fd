package timezone

import "github.com/brinemesh/brine/internal/sls/module"

// Module declares the timezone module.
var Module = module.Module{
	Name:      "timezone",
	Functions: functions,
	States:    stateFunctions,
	StatesUse: "timezone",
}
