package environ

import (
	"os"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/state"
)

var stateFunctions = []state.Function{
	{
		Name: "environ.setenv", Plan: state.With(planSetenv), FollowsOverride: true,
		Doc: "Set a variable, or a dictionary of them, for the rest of the job.",
	},
}

type setenvStateArgs struct {
	Name  string      `arg:"name" doc:"the variable's name, unless value is a dictionary"`
	Value value.Value `arg:"value" doc:"its text, False to empty it, or a dictionary of such values by name"`
	setOptions
}

func planSetenv(c *state.Call, a setenvStateArgs) (state.Plan, error) {
	given, ok := a.Value.(*value.Dict)
	if !ok {
		given = value.NewDict().Set(a.Name, a.Value)
	}
	wanted := a.wanted(given)

	changes, err := differences(wanted, a.FalseUnsets)
	if err != nil {
		return state.Plan{}, err
	}

	apply := func() (*value.Dict, error) {
		keywords := value.NewDict().Set("false_unsets", value.Bool(a.FalseUnsets))
		if a.UpdateMinion {
			keywords.Set("update_minion", value.True)
		}
		done, err := c.Invoke("environ.setenv", []value.Value{wanted}, keywords)
		set, _ := done.(*value.Dict)
		return set, err
	}

	if changes.Len() == 0 {
		plan := state.Unchanged("The variables are already set")
		if report := plan.Report; a.UpdateMinion {
			// An earlier state may have set them for this job alone.
			plan.Apply = func() (state.Report, error) {
				_, err := apply()
				return report, err
			}
		}
		return plan, nil
	}

	plan := state.Change("The variables are set to be changed", changes, func() (state.Report, error) {
		set, err := apply()
		return state.Done("The variables were set", set), err
	})
	plan.Result = state.Succeeded // as Salt reports a test of this state
	return plan, nil
}

// differences returns those of the wanted variables that the job does not have yet.
func differences(wanted *value.Dict, falseUnsets bool) (*value.Dict, error) {
	changes := value.NewDict()
	for key, v := range wanted.All() {
		name := value.Text(key)
		current, isSet := os.LookupEnv(name)
		text, isText := v.(value.Str)

		switch {
		case !settable(v):
			return nil, function.BadArgument("the value of %s must be text or False", name)
		case !isText && falseUnsets:
			if isSet {
				changes.Set(name, value.None)
			}
		case !isSet || current != string(text):
			changes.Set(name, text)
		}
	}
	return changes, nil
}
