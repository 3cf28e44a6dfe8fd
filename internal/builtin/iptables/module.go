// Package iptables reads, changes and saves the rules of iptables and ip6tables.
package iptables

import (
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/sls/module"
)

// Module declares the iptables module.
var Module = module.Module{
	Name:      "iptables",
	Platforms: function.Linux,
	Functions: functions,
	States:    states,
	StatesUse: "iptables",
}
