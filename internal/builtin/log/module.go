package log

import (
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/sls/module"
)

// Module declares the log module.
var Module = module.Module{
	Name:      "log",
	SaltFiles: []string{"logmod"},
	OnProxy:   true,
	Where:     function.InAgent,
	Functions: functions,
}
