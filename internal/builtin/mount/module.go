// Package mount mounts file systems, turns swap on and off, and edits fstab.
package mount

import (
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/sls/module"
)

// Module declares the mount module.
var Module = module.Module{
	Name:      "mount",
	Platforms: function.Linux,
	Functions: functions,
	States:    states,
	StatesUse: "mount",
}
