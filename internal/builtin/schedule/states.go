package schedule

import (
	"errors"

	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/state"
)

const params = "name:str, **kwargs(go to the function of the schedule module that makes the change)"

var stateFunctions = []state.Function{
	{Name: "schedule.present", Params: params, OldPlan: planner("schedule.modify", "schedule.add"), Doc: "Keep a job in the schedule.\n\nIt takes the options of schedule.add."},
	{Name: "schedule.absent", Params: params, OldPlan: planner("schedule.delete", ""), Doc: "Keep a job out of the schedule."},
	{Name: "schedule.enabled", Params: params, OldPlan: quiet(planner("schedule.enable_job", "")), Doc: "Enable a job, if it exists."},
	{Name: "schedule.disabled", Params: params, OldPlan: quiet(planner("schedule.disable_job", "")), Doc: "Disable a job, if it exists."},
}

// planner tries the function for a job that exists, or that for one that does not, and
// then calls it for real. As in Salt, a test reports success, not a pending change.
func planner(existing, missing string) state.OldPlanner {
	return func(c *state.Call) (state.Plan, error) {
		listed, err := c.Invoke("schedule.list", nil, value.NewDict().Set("show_all", value.True).Set("return_yaml", value.False))
		if err != nil {
			return state.Plan{}, err
		}
		function := missing
		if jobs, _ := listed.(*value.Dict); jobs.Has(c.Str("name")) {
			function = existing
		}
		if function == "" {
			return state.Unchanged("Job " + c.Str("name") + " not present in schedule"), nil
		}
		report, err := invoke(c, function, true)
		return state.Plan{Report: report, Apply: func() (state.Report, error) { return invoke(c, function, false) }}, err
	}
}

func invoke(c *state.Call, function string, test bool) (state.Report, error) {
	answer, err := c.Invoke(function, []value.Value{c.Value("name")}, c.Extra.Copy().Set("test", value.Bool(test)))
	reply, _ := answer.(*value.Dict)
	comment := value.Text(reply.At("comment"))
	if err == nil && !value.Truth(reply.At("result")) {
		err = errors.New(comment)
	}
	changes, _ := reply.At("changes").(*value.Dict)
	return state.Done(comment, changes), err
}

// quiet drops the changes, of which Salt reports none for a switch.
func quiet(plan state.OldPlanner) state.OldPlanner {
	return func(c *state.Call) (state.Plan, error) {
		planned, err := plan(c)
		if apply := planned.Apply; apply != nil {
			planned.Apply = func() (state.Report, error) {
				report, err := apply()
				return state.Done(report.Comment, nil), err
			}
		}
		return planned, err
	}
}
