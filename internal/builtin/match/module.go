package match

import (
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/sls/module"
)

// Module declares the match module.
var Module = module.Module{
	Name:      "match",
	OnProxy:   true,
	Where:     function.InAgent,
	Functions: functions,
}
