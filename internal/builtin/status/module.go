package status

import "github.com/brinemesh/brine/internal/sls/module"

// Module declares the status module.
var Module = module.Module{
	Name:      "status",
	Functions: functions,
}
