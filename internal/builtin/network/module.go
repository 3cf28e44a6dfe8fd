package network

import "github.com/brinemesh/brine/internal/sls/module"

// Module declares the network module.
var Module = module.Module{
	Name:      "network",
	Functions: functions,
}
