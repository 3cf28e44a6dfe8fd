package beacons

import (
	"errors"
	"strings"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/state"
)

var stateFunctions = []state.Function{
	{
		Name: "beacon.present", Plan: state.With(present), FollowsOverride: true,
		Doc: "Make sure that a beacon is configured.",
	},
	{
		Name: "beacon.absent", Plan: ifConfigured("beacons.delete"), FollowsOverride: true,
		Doc: "Make sure that a beacon is not configured.",
	},
	{
		Name: "beacon.enabled", Plan: ifConfigured("beacons.enable_beacon", function.Without("save")),
		FollowsOverride: true, Doc: "Make sure that a beacon runs, if it is configured.",
	},
	{
		Name: "beacon.disabled", Plan: ifConfigured("beacons.disable_beacon", function.Without("save")),
		FollowsOverride: true, Doc: "Make sure that a beacon does not run.",
	},
}

type stateArgs struct {
	nameArg
	Save bool `arg:"save=False" doc:"save the beacons afterwards, so that the change outlasts a restart"`
}

func isConfigured(c *state.Call, name string) (bool, error) {
	listed, err := c.Invoke("beacons.list", nil, value.NewDict().Set("return_yaml", value.False))
	all, _ := listed.(*value.Dict)
	return all.Has(name), err
}

type presentArgs struct {
	stateArgs
	Options *value.Dict `arg:"**kwargs" doc:"are the beacon's options"`
}

func present(c *state.Call, a presentArgs) (state.Plan, error) {
	exists, err := isConfigured(c, a.Name)
	if err != nil {
		return state.Plan{}, err
	}

	config := value.NewList()
	for key, v := range a.Options.All() {
		if name := value.Text(key); !strings.HasPrefix(name, "__") {
			config.Append(value.NewDict().Set(name, v))
		}
	}

	change := step{function: "beacons.add", args: []value.Value{value.Str(a.Name), config}}
	if exists {
		change.function = "beacons.modify"
	}
	return a.plan(c, change)
}

type ifConfiguredArgs struct {
	stateArgs
	_ function.IgnoredKeywords
}

// ifConfigured returns the planner that calls a function on a beacon, if that is configured.
func ifConfigured(name string, options ...function.Option) state.Planner {
	return state.With(func(c *state.Call, a ifConfiguredArgs) (state.Plan, error) {
		exists, err := isConfigured(c, a.Name)
		if err != nil {
			return state.Plan{}, err
		}

		if !exists {
			return a.plan(c, step{comment: a.Name + " not configured in beacons"})
		}
		return a.plan(c, step{function: name, args: []value.Value{value.Str(a.Name)}})
	}, options...)
}

// step is a call of a function of the beacons module, or else only a comment.
type step struct {
	function string
	args     []value.Value
	comment  string
}

// plan asks the functions what they would do: the one that makes the change, then beacons.save if the state wants it.
func (a stateArgs) plan(c *state.Call, change step) (state.Plan, error) {
	steps := []step{change}
	if a.Save {
		steps = append(steps, step{function: "beacons.save"})
	}

	preview, err := invokeAll(c, steps, value.NewDict().Set("test", value.True))
	if err != nil {
		return state.Plan{Report: preview}, err
	}
	if preview.Changes.Len() > 0 {
		preview.Result = state.Pending
	}

	return state.Plan{Report: preview, Apply: func() (state.Report, error) {
		return invokeAll(c, steps, value.NewDict().Set("test", value.False))
	}}, nil
}

// invokeAll gives each step the same keywords, and stops at the first that fails. The changes so far are kept.
func invokeAll(c *state.Call, steps []step, keywords *value.Dict) (state.Report, error) {
	var comments []string
	changes := value.NewDict()

	for _, s := range steps {
		report, err := s.invoke(c, keywords)
		if err != nil {
			return state.Report{Changes: changes}, err
		}
		comments = append(comments, report.Comment)
		changes.Update(report.Changes)
	}
	return state.Done(strings.Join(comments, "\n"), changes), nil
}

func (s step) invoke(c *state.Call, keywords *value.Dict) (state.Report, error) {
	if s.function == "" {
		return state.Done(s.comment, nil), nil
	}

	returned, err := c.Invoke(s.function, s.args, keywords)
	if err != nil {
		return state.Report{}, err
	}

	answer, _ := returned.(*value.Dict)
	comment := value.Text(answer.At("comment"))
	if !value.Truth(answer.At("result")) {
		return state.Report{}, errors.New(comment)
	}
	changes, _ := answer.At("changes").(*value.Dict)
	return state.Done(comment, changes), nil
}
