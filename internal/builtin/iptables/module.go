package iptables

import "github.com/brinemesh/brine/internal/sls/module"

// Module declares the iptables module.
var Module = module.Module{
	Name:      "iptables",
	Functions: functions,
	States:    stateFunctions,
	StatesUse: "iptables",
}
