package beacons

import (
	"errors"
	"strings"

	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/state"
)

var stateFunctions = []state.Function{
	{Name: "beacon.present", Params: "name:str, save:bool=False, **kwargs(are the beacon's options)", OldPlan: present,
		Doc: "Make sure that a beacon is configured.\n\nWith save, it outlasts a restart."},
	{Name: "beacon.absent", Params: "name:str, save:bool=False, **kwargs", OldPlan: ifConfigured("beacons.delete"), Doc: "Make sure that a beacon is not configured."},
	{Name: "beacon.enabled", Params: "name:str, **kwargs", OldPlan: ifConfigured("beacons.enable_beacon"), Doc: "Make sure that a beacon runs, if it is configured."},
	{Name: "beacon.disabled", Params: "name:str, **kwargs", OldPlan: ifConfigured("beacons.disable_beacon"), Doc: "Make sure that a beacon does not run."},
}

func configured(c *state.Call) (bool, error) {
	listed, err := c.Invoke("beacons.list", []value.Value{value.False}, nil)
	all, _ := listed.(*value.Dict)
	return all.Has(c.Str("name")), err
}

func present(c *state.Call) (state.Plan, error) {
	exists, err := configured(c)
	if err != nil {
		return state.Plan{}, err
	}
	config := value.NewList()
	for key, v := range c.Extra.All() {
		if name := value.Text(key); !strings.HasPrefix(name, "__") {
			config.Append(value.NewDict().Set(name, v))
		}
	}
	if exists {
		return plan(c, "beacons.modify", config)
	}
	return plan(c, "beacons.add", config)
}

func ifConfigured(function string) state.OldPlanner {
	return func(c *state.Call) (state.Plan, error) {
		exists, err := configured(c)
		if err != nil {
			return state.Plan{}, err
		}
		if exists {
			return plan(c, function)
		}
		return withSave(c, func(bool) (state.Report, error) {
			return state.Done(c.Str("name")+" not configured in beacons", nil), nil
		})
	}
}

func plan(c *state.Call, function string, more ...value.Value) (state.Plan, error) {
	return withSave(c, func(test bool) (state.Report, error) {
		return invoke(c, function, append([]value.Value{c.Value("name")}, more...), test)
	})
}

// withSave plans a step by running it under test, and has the beacons saved after it if the state asks.
func withSave(c *state.Call, step func(test bool) (state.Report, error)) (state.Plan, error) {
	run := func(test bool) (state.Report, error) {
		report, err := step(test)
		if err != nil || !c.Declares("save") || !c.Bool("save") {
			return report, err
		}
		saved, err := invoke(c, "beacons.save", nil, test)
		report.Comment += "\n" + saved.Comment
		return report, err
	}
	report, err := run(true)
	if report.Changes.Len() > 0 {
		report.Result = state.Pending
	}
	return state.Plan{Report: report, Apply: func() (state.Report, error) { return run(false) }}, err
}

func invoke(c *state.Call, function string, args []value.Value, test bool) (state.Report, error) {
	returned, err := c.Invoke(function, args, value.NewDict().Set("test", value.Bool(test)))
	if err != nil {
		return state.Report{}, err
	}
	answer, _ := returned.(*value.Dict)
	changes, _ := answer.At("changes").(*value.Dict)
	comment := value.Text(answer.At("comment"))
	if !value.Truth(answer.At("result")) {
		return state.Report{}, errors.New(comment)
	}
	return state.Done(comment, changes), nil
}
