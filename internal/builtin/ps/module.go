package ps

import "github.com/brinemesh/brine/internal/sls/module"

// Module declares the ps module.
var Module = module.Module{
	Name:      "ps",
	Functions: functions,
}
