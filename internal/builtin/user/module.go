package user

import "github.com/brinemesh/brine/internal/sls/module"

// Module declares the user module.
var Module = module.Module{
	Name:      "user",
	SaltFiles: []string{"useradd"},
	Functions: functions,
	States:    stateFunctions,
	StatesUse: "user",
}
