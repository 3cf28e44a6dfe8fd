package cron

import "github.com/brinemesh/brine/internal/sls/module"

// Module declares the cron module.
var Module = module.Module{
	Name:      "cron",
	Functions: functions,
	States:    stateFunctions,
	StatesUse: "cron",
}
