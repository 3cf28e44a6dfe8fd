// Package timezone reads and sets the machine's time zone.
package timezone

import (
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/sls/module"
)

// Module declares the timezone module.
var Module = module.Module{
	Name:      "timezone",
	Platforms: function.Linux,
	Functions: functions,
	States:    states,
	StatesUse: "timezone",
}
