package event

import (
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/sls/module"
)

// Module declares the event module.
var Module = module.Module{
	Name:      "event",
	OnProxy:   true,
	Where:     function.InAgent,
	Functions: functions,
	States:    stateFunctions,
	StatesUse: "event",
}
