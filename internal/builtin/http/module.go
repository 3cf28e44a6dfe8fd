package http

import "github.com/brinemesh/brine/internal/sls/module"

// Module declares the http module.
var Module = module.Module{
	Name:      "http",
	OnProxy:   true,
	Functions: functions,
	States:    stateFunctions,
	StatesUse: "http",
}
