// Package user describes and changes the system's users.
package user

import (
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/sls/module"
)

// Module declares the user module.
var Module = module.Module{
	Name:      "user",
	SaltFiles: []string{"useradd"},
	Platforms: function.Linux,
	Functions: functions,
	States:    states,
	StatesUse: "user",
}
