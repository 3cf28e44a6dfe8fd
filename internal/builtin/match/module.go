package match

import "github.com/brinemesh/brine/internal/sls/module"

// Module declares the match module.
var Module = module.Module{
	Name:      "match",
	OnProxy:   true,
	Functions: functions,
}
