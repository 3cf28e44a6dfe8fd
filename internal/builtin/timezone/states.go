package timezone

import (
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/state"
)

var states = []state.Function{
	{Name: "timezone.system", Plan: state.With(system), Doc: "Keep the machine in a time zone."},
}

type systemArgs struct {
	Name string `arg:"name" doc:"the zone, such as Europe/Berlin"`
	UTC  bool   `arg:"utc=True" doc:"keep the hardware clock in UTC too; False leaves that clock as it is"`
}

func system(c *state.Call, args systemArgs) (state.Plan, error) {
	inUse, err := zoneInUse(args.Name)
	if err != nil {
		return state.Plan{}, err
	}
	local, err := clockIsLocal()
	if err != nil {
		return state.Plan{}, err
	}

	clockDiffers := local && args.UTC
	if inUse && !clockDiffers {
		return state.Unchanged("The time zone needs no change"), nil
	}

	return state.Change("The time zone would be set to "+args.Name, nil, func() (state.Report, error) {
		report := state.Done("The time zone was set to "+args.Name, value.NewDict())
		if !inUse {
			if err := changeZone(&c.Call, args.Name); err != nil {
				return report, err
			}
			report.Changes.Set("timezone", value.Str(args.Name))
		}

		if clockDiffers {
			if err := changeClock(&c.Call, false); err != nil {
				return report, err
			}
			report.Changes.Set("utc", value.True)
		}
		return report, nil
	}), nil
}
