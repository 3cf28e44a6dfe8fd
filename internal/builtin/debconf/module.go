package debconf

import "github.com/brinemesh/brine/internal/sls/module"

// Module declares the debconf module.
var Module = module.Module{
	Name:      "debconf",
	SaltFiles: []string{"debconfmod"},
	Functions: functions,
	States:    stateFunctions,
	StatesUse: "debconf",
}
