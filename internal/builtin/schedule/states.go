package schedule

import (
	"errors"

	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/state"
)

var stateFunctions = []state.Function{
	{
		Name: "schedule.present", Plan: state.With(present), FollowsOverride: true,
		Doc: "Keep a job in the schedule.\n\nIt takes the options of schedule.add.",
	},
	{
		Name: "schedule.absent", Plan: ifScheduled(step{function: "schedule.delete"}), FollowsOverride: true,
		Doc: "Keep a job out of the schedule.",
	},
	{
		Name: "schedule.enabled", Plan: ifScheduled(step{function: "schedule.enable_job", quiet: true}),
		FollowsOverride: true, Doc: "Enable a job, if it exists.",
	},
	{
		Name: "schedule.disabled", Plan: ifScheduled(step{function: "schedule.disable_job", quiet: true}),
		FollowsOverride: true, Doc: "Disable a job, if it exists.",
	},
}

type stateArgs struct {
	nameArg
	Extra *value.Dict `arg:"**kwargs" doc:"go to the function of the schedule module that makes the change"`
}

func isScheduled(c *state.Call, name string) (bool, error) {
	options := value.NewDict().Set("show_all", value.True).Set("return_yaml", value.False)
	listed, err := c.Invoke("schedule.list", nil, options)
	jobs, _ := listed.(*value.Dict)
	return jobs.Has(name), err
}

func present(c *state.Call, a stateArgs) (state.Plan, error) {
	exists, err := isScheduled(c, a.Name)
	if err != nil {
		return state.Plan{}, err
	}

	if exists {
		return step{function: "schedule.modify"}.plan(c, a)
	}
	return step{function: "schedule.add"}.plan(c, a)
}

func ifScheduled(s step) state.Planner {
	return state.With(func(c *state.Call, a stateArgs) (state.Plan, error) {
		exists, err := isScheduled(c, a.Name)
		if err != nil {
			return state.Plan{}, err
		}

		if !exists {
			return state.Unchanged("Job " + a.Name + " not present in schedule"), nil
		}
		return s.plan(c, a)
	})
}

// step is the call that makes a state's change.
type step struct {
	function string
	// quiet drops the changes, of which Salt reports none for a switch.
	quiet bool
}

// plan asks the function what it would do. As in Salt, a test reports that as a success, not as a pending change.
func (s step) plan(c *state.Call, a stateArgs) (state.Plan, error) {
	preview, err := s.invoke(c, a.Name, a.Extra.Copy().Set("test", value.True))
	if err != nil {
		return state.Plan{Report: preview}, err
	}

	return state.Plan{Report: preview, Apply: func() (state.Report, error) {
		return s.invoke(c, a.Name, a.Extra.Copy().Set("test", value.False))
	}}, nil
}

func (s step) invoke(c *state.Call, name string, keywords *value.Dict) (state.Report, error) {
	returned, err := c.Invoke(s.function, []value.Value{value.Str(name)}, keywords)
	if err != nil {
		return state.Report{}, err
	}

	reply, _ := returned.(*value.Dict)
	report := state.Done(value.Text(reply.At("comment")), nil)
	if !s.quiet {
		report.Changes, _ = reply.At("changes").(*value.Dict)
	}

	if !value.Truth(reply.At("result")) {
		return report, errors.New(report.Comment)
	}
	return report, nil
}
