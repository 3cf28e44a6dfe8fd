package pillar

import "github.com/brinemesh/brine/internal/sls/module"

// Module declares the pillar module.
var Module = module.Module{
	Name:      "pillar",
	OnProxy:   true,
	Functions: functions,
}
