package system

import "github.com/brinemesh/brine/internal/sls/module"

// Module declares the system module.
var Module = module.Module{
	Name:      "system",
	Functions: functions,
}
