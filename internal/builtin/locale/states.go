package locale

import (
	"github.com/brinemesh/brine/internal/builtin/internal/rehearse"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/state"
)

var stateFunctions = []state.Function{
	{Name: "locale.present", Params: "name:str", Platforms: function.Linux, OldPlan: present, Doc: "Keep a locale, such as en_GB.UTF-8, generated."},
	{Name: "locale.system", Params: "name:str", Platforms: function.Linux, OldPlan: system, Doc: "Keep a locale as the machine's LANG."},
}

func present(c *state.Call) (state.Plan, error) {
	name := c.Str("name")
	return rehearse.Plan("The locale "+name, "generated", func(dry bool) (*value.Dict, error) {
		found, err := Available(c.Ctx, name)
		if err == nil && !found && !dry {
			err = Generate(c.Ctx, name)
		}
		return rehearse.Unless(err, rehearse.If(!found, "locale", value.Str(name)))
	})
}

func system(c *state.Call) (state.Plan, error) {
	name := c.Str("name")
	return rehearse.Plan("The system's locale", "set to "+name, func(dry bool) (*value.Dict, error) {
		changed, err := Set(&c.Call, name, dry)
		return rehearse.If(changed, "locale", value.Str(name)), err
	})
}
