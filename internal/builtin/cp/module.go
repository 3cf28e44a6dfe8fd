package cp

import "github.com/brinemesh/brine/internal/sls/module"

// Module declares the cp module.
var Module = module.Module{
	Name:      "cp",
	Functions: functions,
}
