package slsutil

import "github.com/brinemesh/brine/internal/sls/module"

// Module declares the slsutil module.
var Module = module.Module{
	Name:      "slsutil",
	OnProxy:   true,
	Functions: functions,
}
