package disk

import "github.com/brinemesh/brine/internal/sls/module"

// Module declares the disk module.
var Module = module.Module{
	Name:      "disk",
	Functions: functions,
}
