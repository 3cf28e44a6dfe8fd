package dnsutil

import "github.com/brinemesh/brine/internal/sls/module"

// Module declares the dnsutil module.
var Module = module.Module{
	Name:      "dnsutil",
	Functions: functions,
}
