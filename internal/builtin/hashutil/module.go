package hashutil

import "github.com/brinemesh/brine/internal/sls/module"

// Module declares the hashutil module.
var Module = module.Module{
	Name:      "hashutil",
	OnProxy:   true,
	Functions: functions,
}
