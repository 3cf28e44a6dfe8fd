// Package sysctl holds the state for the kernel's parameters.
package sysctl

import (
	"github.com/brinemesh/brine/internal/modules/sysctl"
	"github.com/brinemesh/brine/internal/state"
	"github.com/brinemesh/brine/internal/states/rehearse"
	"github.com/brinemesh/brine/internal/systool"
	"github.com/brinemesh/brine/internal/value"
)

// Functions lists the sysctl states.
var Functions = []state.Function{
	{Name: "sysctl.present", Params: "name:str, value, config:str=None", Platforms: systool.Linux, Plan: present,
		Doc: "Keep a kernel parameter at a value, now and in a file.\n\nThe file is /etc/sysctl.d/99-salt.conf under systemd, and else /etc/sysctl.conf."},
}

func present(c *state.Call) (state.Plan, error) {
	name, text := c.Str("name"), value.Text(c.Value("value"))
	return rehearse.Plan("The parameter "+name, "set to "+text, func(dry bool) (*value.Dict, error) {
		changed, err := sysctl.Persist(name, text, c.Str("config"), dry)
		return rehearse.If(changed, name, c.Value("value")), err
	})
}
