package state

import (
	"fmt"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/state"
	"github.com/brinemesh/brine/internal/sls/state/compile"
)

const disabledGrain = "state_runs_disabled"

func listDisabled(c *function.Call) (value.Value, error) {
	return c.Invoke("grains.get", []value.Value{value.Str(disabledGrain)}, nil)
}

type statesArg struct {
	States value.Value `arg:"states" doc:"names or globs, in a list or between commas"`
}

func disable(c *function.Call, a statesArg) (value.Value, error) { return a.setDisabled(c, true) }

func enable(c *function.Call, a statesArg) (value.Value, error) { return a.setDisabled(c, false) }

func (a statesArg) setDisabled(c *function.Call, wanted bool) (value.Value, error) {
	outcome := "enabled"
	if wanted {
		outcome = "disabled"
	}

	var notes []string
	err := c.Env.Grains.EditStatic(c.Ctx, func(static *value.Dict) error {
		disabled := names(c.Env.Grains.All().At(disabledGrain))
		for _, name := range names(a.States) {
			if slices.Contains(disabled, name) == wanted {
				notes = append(notes, fmt.Sprintf("Info: %s state already %s.", name, outcome))
				continue
			}

			if wanted {
				disabled = append(disabled, name)
			} else {
				disabled = slices.DeleteFunc(disabled, func(old string) bool { return old == name })
			}
			static.Set(disabledGrain, value.StrList(disabled))
			notes = append(notes, fmt.Sprintf("Info: %s state %s.", name, outcome))
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return value.NewDict().Set("res", value.True).Set("msg", value.Str(strings.Join(notes, "\n"))), nil
}

// checkEnabled fails for the names that state.disable forbids.
func (s *session) checkEnabled(names ...string) error {
	var refusals compile.Errors
	for _, name := range names {
		if pattern := state.Disabled(s.call.Env, name); pattern != "" {
			refusal := fmt.Sprintf("'%s' is disabled; to allow it, run state.enable %s", name, pattern)
			refusals = append(refusals, refusal)
		}
	}

	if refusals != nil {
		return refusals
	}
	return nil
}
