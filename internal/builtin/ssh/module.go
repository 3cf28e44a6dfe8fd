// Package ssh manages OpenSSH's authorized keys and known hosts.
package ssh

import (
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/sls/module"
)

// Module declares the ssh module.
var Module = module.Module{
	Name:      "ssh",
	Platforms: function.Linux,
	Functions: functions,
	States:    states,
	StatesUse: "ssh",
}
