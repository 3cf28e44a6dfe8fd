// Package group describes and changes the system's groups.
package group

import (
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/sls/module"
)

// Module declares the group module.
var Module = module.Module{
	Name:      "group",
	SaltFiles: []string{"groupadd"},
	Platforms: function.Linux,
	Functions: functions,
	States:    states,
	StatesUse: "group",
}
