package environ

import (
	"os"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/state"
)

var stateFunctions = []state.Function{
	{Name: "environ.setenv", Params: "name:str, value, false_unsets:bool=False, clear_all:bool=False, ~update_minion=False(jobs share one process, so the agent is always updated), !permanent=False", OldPlan: setenvState,
		Doc: "Set a variable, or a dictionary of them, for the whole agent until it restarts.\n\nFalse empties a variable, or with false_unsets removes it. clear_all sets all others to False."},
}

func setenvState(c *state.Call) (state.Plan, error) {
	given, ok := c.Value("value").(*value.Dict)
	if !ok {
		given = value.NewDict().Set(c.Str("name"), c.Value("value"))
	}
	wanted := value.NewDict()
	if c.Bool("clear_all") {
		for name := range All().All() {
			wanted.Set(value.Text(name), value.False)
		}
	}
	changes := value.NewDict()
	for key, v := range wanted.Update(given).All() {
		name := value.Text(key)
		current, isSet := os.LookupEnv(name)
		text, isText := v.(value.Str)
		switch {
		case !isText && v != value.False:
			return state.Plan{}, function.BadArgument("the value of %s must be text or False", name)
		case !isText && c.Bool("false_unsets"):
			if isSet {
				changes.Set(name, value.None)
			}
		case !isSet || current != string(text):
			changes.Set(name, text)
		}
	}
	if changes.Len() == 0 {
		return state.Unchanged("The variables are already set"), nil
	}
	plan := state.Change("The variables are set to be changed", changes, func() (state.Report, error) {
		done, err := c.Invoke("environ.setenv", []value.Value{wanted, c.Value("false_unsets")}, nil)
		changes, _ := done.(*value.Dict)
		return state.Done("The variables were set", changes), err
	})
	plan.Result = state.Succeeded // as Salt reports a test of this state
	return plan, nil
}
