package device

import "github.com/brinemesh/brine/internal/sls/module"

// Module declares the device module.
var Module = module.Module{
	Name:      "device",
	OnProxy:   true,
	Functions: functions,
}
