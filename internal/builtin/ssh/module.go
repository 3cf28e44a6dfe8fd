package ssh

import "github.com/brinemesh/brine/internal/sls/module"

// Module declares the ssh module.
var Module = module.Module{
	Name:      "ssh",
	Functions: functions,
	States:    stateFunctions,
	StatesUse: "ssh",
}
