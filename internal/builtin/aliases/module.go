// Package aliases manages the mail system's aliases file.
package aliases

import (
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/sls/module"
)

// Module declares the aliases module.
var Module = module.Module{
	Name:      "aliases",
	Platforms: function.Unix,
	Functions: functions,
	States:    states,
	StatesUse: "aliases",
}
