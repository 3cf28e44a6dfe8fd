package test

import (
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/state"
)

const (
	// onWatch are the keywords that shape the answer to a watch.
	onWatch = "*, comment=None, changes=None, result=None, **kwargs"
	params  = "name, " + onWatch
)

var stateFunctions = []state.Function{
	{Name: "test.nop", Params: params, OldPlan: nop, OldOnWatch: fired, Doc: "Do nothing, and succeed."},
	{Name: "test.succeed_without_changes", Params: params, OldPlan: fixed(state.Succeeded, false), OldOnWatch: fired, Doc: "Succeed, and report no changes."},
	{Name: "test.succeed_with_changes", Params: params, OldPlan: fixed(state.Succeeded, true), OldOnWatch: fired, Doc: "Succeed, and report a made-up change."},
	{Name: "test.fail_without_changes", Params: params, OldPlan: fixed(state.Failed, false), OldOnWatch: fired, Doc: "Fail, and report no changes."},
	{Name: "test.fail_with_changes", Params: params, OldPlan: fixed(state.Failed, true), OldOnWatch: fired, Doc: "Fail, and report a made-up change."},
	{Name: "test.configurable_test_state", Params: "name, changes=True, result=True, comment:str='', warnings:list=None", OldPlan: configurable, OldOnWatch: fired,
		Doc: "Report as told.\n\nchanges and result each take True, False or Random."},
	{Name: "test.show_notification", Params: "name, text=None, " + onWatch, OldPlan: notification, OldOnWatch: fired, Doc: "Succeed, with text as the comment."},
	{Name: "test.check_pillar", OldPlan: checkPillar, OldOnWatch: fired, Doc: "Fail unless pillar keys exist and have the types under which they are listed.",
		Params: "name, present:list=None, boolean:list=None, integer:list=None, string:list=None, listing:list=None, dictionary:list=None, verbose:bool=False"},
}

func nop(*state.Call) (state.Plan, error) { return state.Unchanged("Success!"), nil }

// given returns a state's keyword as text, or the fallback.
func given(c *state.Call, key, fallback string) string {
	if !c.Declares(key) || !c.Given(key) {
		return fallback
	}
	return commentText(c.Value(key))
}

func commentText(v value.Value) string {
	items, isList := value.Sequence(v)
	if !isList {
		return value.Text(v)
	}
	lines := make([]string, len(items))
	for i, item := range items {
		lines[i] = value.Text(item)
	}
	return strings.Join(lines, "\n")
}

func madeUpChange() *value.Dict {
	return value.NewDict().Set("testing", value.NewDict().Set("old", value.Str("Unchanged")).Set("new", value.Str("Something pretended to change")))
}

func fixed(result state.Result, changes bool) state.OldPlanner {
	return func(c *state.Call) (state.Plan, error) {
		report := state.Report{Result: result, Comment: given(c, "comment", "Success!")}
		if result == state.Failed {
			report.Comment = given(c, "comment", "Failure!")
		}
		if !changes {
			return state.Plan{Report: report}, nil
		}
		report.Changes = madeUpChange()
		return state.Change("The state would report a change", report.Changes, func() (state.Report, error) { return report, nil }), nil
	}
}

func choice(c *state.Call, name string) (bool, error) {
	v := c.Value(name)
	if fixed, ok := v.(value.Bool); ok {
		return bool(fixed), nil
	}
	if !strings.EqualFold(value.Text(v), "random") {
		return false, function.BadArgument("argument '%s' must be True, False or Random", name)
	}
	return rand.N(2) == 0, nil
}

func configurable(c *state.Call) (state.Plan, error) {
	changes, err := choice(c, "changes")
	if err != nil {
		return state.Plan{}, err
	}
	succeeds, err := choice(c, "result")
	if err != nil {
		return state.Plan{}, err
	}
	for _, warning := range c.Strings("warnings") {
		c.Warn("%s", warning)
	}
	report := state.Report{Result: state.ResultOf(value.Bool(succeeds)), Comment: c.Str("comment")}
	if changes {
		report.Changes = madeUpChange()
	}
	plan := state.Change(given(c, "comment", "This is a test"), report.Changes, func() (state.Report, error) { return report, nil })
	if !changes {
		plan.Result = state.Succeeded
	}
	return plan, nil
}

func notification(c *state.Call) (state.Plan, error) {
	if !value.Truth(c.Value("text")) {
		return state.Plan{}, function.BadArgument("argument 'text' is missing")
	}
	return state.Unchanged(commentText(c.Value("text"))), nil
}

// fired answers a watch by naming the states that changed.
func fired(c *state.Call) (state.Plan, error) {
	changed := value.NewList()
	for _, low := range c.Watched {
		changed.Append(value.Str(value.Text(low.At("state")) + ": " + value.Text(low.At("__id__"))))
	}
	plan := state.Unchanged(given(c, "comment", "Watch statement fired."))
	plan.Changes = value.NewDict().Set("Requisites with changes", changed)
	if own, ok := c.Low.At("changes").(*value.Dict); ok {
		plan.Changes = value.Clone(own)
	}
	if own, ok := c.Low.Get("result"); ok {
		plan.Result = state.ResultOf(own)
	}
	return plan, nil
}

func checkPillar(c *state.Call) (state.Plan, error) {
	pillar, err := c.Pillar()
	if err != nil {
		return state.Plan{}, err
	}
	var plan state.Plan
	var faults, passed []string
	for _, check := range []struct{ param, typeName string }{
		{"present", ""}, {"boolean", "bool"}, {"integer", "int"}, {"string", "str"}, {"listing", "list"}, {"dictionary", "dict"},
	} {
		for _, key := range c.Strings(check.param) {
			v, _ := value.Traverse(pillar, key, ":")
			switch found := v.TypeName(); {
			case value.IsNone(v):
				faults = append(faults, fmt.Sprintf("Pillar key %q is missing.", key))
			case check.typeName == "" || check.typeName == found || check.typeName == "int" && found == "bool":
				passed = append(passed, fmt.Sprintf("Pillar key %q is a %s.", key, found))
			default:
				faults = append(faults, fmt.Sprintf("Pillar key %q is a %s, not a %s.", key, found, check.typeName))
			}
		}
	}
	switch {
	case len(faults) > 0:
		plan.Result = state.Failed
	case len(passed) == 0:
		return plan, function.BadArgument("no pillar key is given to check")
	}
	if c.Bool("verbose") {
		faults = append(faults, passed...)
	}
	plan.Comment = strings.Join(faults, "\n")
	return plan, nil
}
