package reg

import (
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/sls/module"
)

// Module declares the reg module.
var Module = module.Module{
	Name:      "reg",
	Platforms: function.Windows,
	Functions: functions,
	States:    stateFunctions,
	StatesUse: "reg",
}
