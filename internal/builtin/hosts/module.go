// Package hosts reads and edits the hosts file.
package hosts

import "github.com/brinemesh/brine/internal/sls/module"

// Module declares the hosts module.
var Module = module.Module{
	Name:      "hosts",
	Functions: functions,
	States:    states,
	StatesUse: "hosts",
}
