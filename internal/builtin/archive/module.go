package archive

import "github.com/brinemesh/brine/internal/sls/module"

// Module declares the archive module.
var Module = module.Module{
	Name:      "archive",
	Functions: functions,
	States:    stateFunctions,
	StatesUse: "archive",
}
