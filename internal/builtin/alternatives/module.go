// Package alternatives chooses among programs that do the same job, through update-alternatives.
package alternatives

import (
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/sls/module"
)

// Module declares the alternatives module.
var Module = module.Module{
	Name:      "alternatives",
	Platforms: function.Linux,
	Functions: functions,
	States:    states,
	StatesUse: "alternatives",
}
