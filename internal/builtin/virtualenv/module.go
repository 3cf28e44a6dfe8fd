// Package virtualenv makes Python's virtual environments.
package virtualenv

import (
	"github.com/brinemesh/brine/internal/sls/module"
)

// Module declares the virtualenv module.
var Module = module.Module{
	Name:      "virtualenv",
	SaltFiles: []string{"virtualenv_mod"},
	Functions: functions,
	States:    states,
	StatesUse: "virtualenv",
}
