package sysctl

import (
	"github.com/brinemesh/brine/internal/builtin/internal/rehearse"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/state"
)

var stateFunctions = []state.Function{
	{Name: "sysctl.present", Params: "name:str, value, config:str=None", Platforms: function.Linux, OldPlan: present,
		Doc: "Keep a kernel parameter at a value, now and in a file.\n\nThe file is /etc/sysctl.d/99-salt.conf under systemd, and else /etc/sysctl.conf."},
}

func present(c *state.Call) (state.Plan, error) {
	name, text := c.Str("name"), value.Text(c.Value("value"))
	return rehearse.Plan("The parameter "+name, "set to "+text, func(dry bool) (*value.Dict, error) {
		changed, err := Persist(name, text, c.Str("config"), dry)
		return rehearse.If(changed, name, c.Value("value")), err
	})
}
