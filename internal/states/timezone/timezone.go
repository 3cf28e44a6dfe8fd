// Package timezone holds the state for the machine's time zone.
package timezone

import (
	"github.com/brinemesh/brine/internal/modules/timezone"
	"github.com/brinemesh/brine/internal/state"
	"github.com/brinemesh/brine/internal/states/rehearse"
	"github.com/brinemesh/brine/internal/systool"
	"github.com/brinemesh/brine/internal/value"
)

// Functions lists the timezone states.
var Functions = []state.Function{
	{Name: "timezone.system", Params: "name:str, utc:bool=True", Platforms: systool.Linux, Plan: system,
		Doc: "Keep the machine in a time zone.\n\nutc keeps the hardware clock in UTC too; False leaves that clock as it is."},
}

func system(c *state.Call) (state.Plan, error) {
	name := c.Str("name")
	return rehearse.Plan("The time zone", "set to "+name, func(dry bool) (*value.Dict, error) {
		inUse, err := timezone.InUse(name)
		if err == nil && !inUse && !dry {
			err = timezone.Set(c.Ctx, name)
		}
		if err != nil {
			return nil, err
		}
		changes := rehearse.If(!inUse, "timezone", value.Str(name))
		local, err := timezone.ClockIsLocal()
		if err != nil || !local || !c.Bool("utc") {
			return changes, err
		}
		if !dry {
			err = timezone.SetClock(c.Ctx, false)
		}
		return changes.Update(rehearse.If(err == nil, "utc", value.True)), err
	})
}
