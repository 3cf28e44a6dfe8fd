package config

import (
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/sls/module"
)

// Module declares the config module.
var Module = module.Module{
	Name:      "config",
	OnProxy:   true,
	Where:     function.InAgent,
	Functions: functions,
}
