package beacons

import (
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/sls/module"
)

// Module declares the beacons module.
var Module = module.Module{
	Name:      "beacons",
	OnProxy:   true,
	Where:     function.OnlyInAgent,
	Functions: functions,
	States:    stateFunctions,
	StatesUse: "beacons",
}
