// Package pip works with Python packages.
package pip

import (
	"github.com/brinemesh/brine/internal/sls/module"
)

// Module declares the pip module.
var Module = module.Module{
	Name:      "pip",
	Functions: functions,
	States:    states,
	StatesUse: "pip",
}
