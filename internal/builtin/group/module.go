package group

import "github.com/brinemesh/brine/internal/sls/module"

// Module declares the group module.
var Module = module.Module{
	Name:      "group",
	SaltFiles: []string{"groupadd"},
	Functions: functions,
	States:    stateFunctions,
	StatesUse: "group",
}
