package timezone

import (
	"github.com/brinemesh/brine/internal/builtin/internal/rehearse"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/state"
)

var stateFunctions = []state.Function{
	{Name: "timezone.system", Params: "name:str, utc:bool=True", Platforms: function.Linux, OldPlan: system,
		Doc: "Keep the machine in a time zone.\n\nutc keeps the hardware clock in UTC too; False leaves that clock as it is."},
}

func system(c *state.Call) (state.Plan, error) {
	name := c.Str("name")
	return rehearse.Plan("The time zone", "set to "+name, func(dry bool) (*value.Dict, error) {
		inUse, err := InUse(name)
		if err == nil && !inUse && !dry {
			err = Set(c.Ctx, name)
		}
		if err != nil {
			return nil, err
		}
		changes := rehearse.If(!inUse, "timezone", value.Str(name))
		local, err := ClockIsLocal()
		if err != nil || !local || !c.Bool("utc") {
			return changes, err
		}
		if !dry {
			err = SetClock(c.Ctx, false)
		}
		return changes.Update(rehearse.If(err == nil, "utc", value.True)), err
	})
}
