package defaults

import "github.com/brinemesh/brine/internal/sls/module"

// Module declares the defaults module.
var Module = module.Module{
	Name:      "defaults",
	OnProxy:   true,
	Functions: functions,
}
