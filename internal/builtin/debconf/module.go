// Package debconf reads and sets the answers to Debian packages' questions.
package debconf

import (
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/sls/module"
)

// Module declares the debconf module.
var Module = module.Module{
	Name:      "debconf",
	SaltFiles: []string{"debconfmod"},
	Platforms: function.Linux,
	Functions: functions,
	States:    states,
	StatesUse: "debconf",
}
