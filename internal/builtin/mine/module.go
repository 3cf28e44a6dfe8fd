package mine

import "github.com/brinemesh/brine/internal/sls/module"

// Module declares the mine module.
var Module = module.Module{
	Name:      "mine",
	OnProxy:   true,
	Functions: functions,
}
