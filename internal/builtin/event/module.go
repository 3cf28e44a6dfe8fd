package event

import "github.com/brinemesh/brine/internal/sls/module"

// Module declares the event module.
var Module = module.Module{
	Name:      "event",
	OnProxy:   true,
	Functions: functions,
	States:    stateFunctions,
	StatesUse: "event",
}
