package aliases

import (
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/state"
)

var stateFunctions = []state.Function{
	{Name: "alias.present", Params: "name:str, target", Platforms: function.Unix, OldPlan: present, Doc: "Make sure that a mail alias has this target, or list of them."},
	{Name: "alias.absent", Params: "name:str", Platforms: function.Unix, OldPlan: absent, Doc: "Make sure that a mail alias does not exist."},
}

func present(c *state.Call) (state.Plan, error) {
	args := []value.Value{c.Value("name"), c.Value("target")}
	if has, err := c.Invoke("aliases.has_target", args, nil); err != nil || value.Truth(has) {
		return state.Unchanged("Alias " + c.Str("name") + " is already present"), err
	}
	return change(c, "pointed at "+value.Text(c.Value("target")), "aliases.set_target", args), nil
}

func absent(c *state.Call) (state.Plan, error) {
	args := []value.Value{c.Value("name")}
	if target, err := c.Invoke("aliases.get_target", args, nil); err != nil || !value.Truth(target) {
		return state.Unchanged("Alias " + c.Str("name") + " is already absent"), err
	}
	return change(c, "removed", "aliases.rm_alias", args), nil
}

func change(c *state.Call, what, function string, args []value.Value) state.Plan {
	subject := "Alias " + c.Str("name")
	return state.Change(subject+" is set to be "+what, nil, func() (state.Report, error) {
		if _, err := c.Invoke(function, args, nil); err != nil {
			return state.Report{}, err
		}
		return state.Done(subject+" was "+what, value.NewDict().Set("alias", c.Value("name"))), nil
	})
}
