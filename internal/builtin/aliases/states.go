package aliases

import (
	"fmt"

	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/state"
)

// The states work only through the module's functions, so a site's own are called in their place.
var states = []state.Function{
	{
		Name: "alias.present", Plan: state.With(present), FollowsOverride: true,
		Doc: "Make sure that a mail alias has this target.",
	},
	{
		Name: "alias.absent", Plan: state.With(absent), FollowsOverride: true,
		Doc: "Make sure that a mail alias does not exist.",
	},
}

type nameArgs struct {
	Name string `arg:"name" doc:"the name to which mail is sent"`
}

type presentArgs struct {
	nameArgs
	Target value.Value `arg:"target" doc:"where its mail goes: one recipient, or a list"`
}

func present(c *state.Call, args presentArgs) (state.Plan, error) {
	pair := []value.Value{value.Str(args.Name), args.Target}
	has, err := c.Invoke("aliases.has_target", pair, nil)
	if err != nil {
		return state.Plan{}, err
	}

	if value.Truth(has) {
		return state.Unchanged("Alias " + args.Name + " is already present"), nil
	}
	return planCall(c, args.Name, "pointed at "+value.Text(args.Target), "aliases.set_target", pair), nil
}

func absent(c *state.Call, args nameArgs) (state.Plan, error) {
	alias := []value.Value{value.Str(args.Name)}
	target, err := c.Invoke("aliases.get_target", alias, nil)
	if err != nil {
		return state.Plan{}, err
	}

	if !value.Truth(target) {
		return state.Unchanged("Alias " + args.Name + " is already absent"), nil
	}
	return planCall(c, args.Name, "removed", "aliases.rm_alias", alias), nil
}

// planCall returns the plan to change an alias by calling a function.
func planCall(c *state.Call, alias, outcome, function string, args []value.Value) state.Plan {
	subject := "Alias " + alias
	return state.Change(subject+" is set to be "+outcome, nil, func() (state.Report, error) {
		done, err := c.Invoke(function, args, nil)
		if err != nil {
			return state.Report{}, err
		}
		if !value.Truth(done) {
			return state.Report{}, fmt.Errorf("%s did not report success", function)
		}
		return state.Done(subject+" was "+outcome, value.NewDict().Set("alias", value.Str(alias))), nil
	})
}
