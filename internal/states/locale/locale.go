// Package locale holds the states for locales.
package locale

import (
	"github.com/brinemesh/brine/internal/modules/locale"
	"github.com/brinemesh/brine/internal/state"
	"github.com/brinemesh/brine/internal/states/rehearse"
	"github.com/brinemesh/brine/internal/systool"
	"github.com/brinemesh/brine/internal/value"
)

// Functions lists the locale states.
var Functions = []state.Function{
	{Name: "locale.present", Params: "name:str", Platforms: systool.Linux, Plan: present, Doc: "Keep a locale, such as en_GB.UTF-8, generated."},
	{Name: "locale.system", Params: "name:str", Platforms: systool.Linux, Plan: system, Doc: "Keep a locale as the machine's LANG."},
}

func present(c *state.Call) (state.Plan, error) {
	name := c.Str("name")
	return rehearse.Plan("The locale "+name, "generated", func(dry bool) (*value.Dict, error) {
		found, err := locale.Available(c.Ctx, name)
		if err == nil && !found && !dry {
			err = locale.Generate(c.Ctx, name)
		}
		return rehearse.Unless(err, rehearse.If(!found, "locale", value.Str(name)))
	})
}

func system(c *state.Call) (state.Plan, error) {
	name := c.Str("name")
	return rehearse.Plan("The system's locale", "set to "+name, func(dry bool) (*value.Dict, error) {
		changed, err := locale.Set(&c.Call, name, dry)
		return rehearse.If(changed, "locale", value.Str(name)), err
	})
}
