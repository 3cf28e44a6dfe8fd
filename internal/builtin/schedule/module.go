package schedule

import (
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/sls/module"
)

// Module declares the schedule module.
var Module = module.Module{
	Name:      "schedule",
	OnProxy:   true,
	Where:     function.OnlyInAgent,
	Functions: functions,
	States:    stateFunctions,
	StatesUse: "schedule",
}
