package test

import (
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/state"
)

var stateFunctions = []state.Function{
	{Name: "test.nop", Plan: state.With(nop), OnWatch: onWatch[fixedArgs](), Doc: "Do nothing, and succeed."},
	{
		Name: "test.succeed_without_changes", Plan: state.With(withoutChanges(state.Succeeded)),
		OnWatch: onWatch[fixedArgs](), Doc: "Succeed, and report no changes.",
	},
	{
		Name: "test.succeed_with_changes", Plan: state.With(withChanges(state.Succeeded)),
		OnWatch: onWatch[fixedArgs](), Doc: "Succeed, and report a made-up change.",
	},
	{
		Name: "test.fail_without_changes", Plan: state.With(withoutChanges(state.Failed)),
		OnWatch: onWatch[fixedArgs](), Doc: "Fail, and report no changes.",
	},
	{
		Name: "test.fail_with_changes", Plan: state.With(withChanges(state.Failed)),
		OnWatch: onWatch[fixedArgs](), Doc: "Fail, and report a made-up change.",
	},
	{
		Name: "test.configurable_test_state", Plan: state.With(configurable), OnWatch: onWatch[configurableArgs](),
		Doc: "Report as told.",
	},
	{
		Name: "test.show_notification", Plan: state.With(notification), OnWatch: onWatch[notificationArgs](),
		Doc: "Succeed, with text as the comment.",
	},
	{
		Name: "test.check_pillar", Plan: state.With(checkPillar), OnWatch: onWatch[checkPillarArgs](),
		Doc: "Fail unless pillar keys exist and have the types under which they are listed.",
	},
}

type nameArg struct {
	Name value.Value `arg:"name" doc:"a label for the state in the run's output"`
}

// reportArgs are the keywords that shape the answer to a watch.
type reportArgs struct {
	_       function.KeywordsOnly
	Comment function.Opt[value.Value] `arg:"comment=None" doc:"replaces the comment; a list gives a line for each item"`
	Changes value.Value               `arg:"changes=None" doc:"a dictionary to report as the changes when a watch fires"`
	Result  function.Opt[value.Value] `arg:"result=None" doc:"the result to report when a watch fires"`
	_       function.IgnoredKeywords
}

func (a reportArgs) report() reportArgs { return a }

func (a reportArgs) commentOr(fallback string) string {
	if !a.Comment.Given {
		return fallback
	}
	return commentText(a.Comment.Value)
}

func commentText(v value.Value) string {
	if _, isList := value.Sequence(v); isList {
		return strings.Join(value.Texts(v), "\n")
	}
	return value.Text(v)
}

// onWatch returns the planner that answers a watch by naming the states that changed.
func onWatch[A interface{ report() reportArgs }]() state.Planner {
	return state.With(func(c *state.Call, args A) (state.Plan, error) {
		changed := value.NewList()
		for _, low := range c.Watched {
			changed.Append(value.Str(value.Text(low.At("state")) + ": " + value.Text(low.At("__id__"))))
		}

		a := args.report()
		plan := state.Unchanged(a.commentOr("Watch statement fired."))
		plan.Changes = value.NewDict().Set("Requisites with changes", changed)

		if own, ok := a.Changes.(*value.Dict); ok {
			plan.Changes = own
		}
		if a.Result.Given {
			plan.Result = state.ResultOf(a.Result.Value)
		}
		return plan, nil
	})
}

type fixedArgs struct {
	nameArg
	reportArgs
}

func nop(*state.Call, fixedArgs) (state.Plan, error) { return state.Unchanged("Success!"), nil }

func (a fixedArgs) ending(result state.Result) state.Report {
	if result == state.Failed {
		return state.Report{Result: result, Comment: a.commentOr("Failure!")}
	}
	return state.Report{Result: result, Comment: a.commentOr("Success!")}
}

func withoutChanges(result state.Result) func(*state.Call, fixedArgs) (state.Plan, error) {
	return func(_ *state.Call, a fixedArgs) (state.Plan, error) {
		return state.Plan{Report: a.ending(result)}, nil
	}
}

func withChanges(result state.Result) func(*state.Call, fixedArgs) (state.Plan, error) {
	return func(_ *state.Call, a fixedArgs) (state.Plan, error) {
		report := a.ending(result)
		report.Changes = madeUpChange()
		return pretend("The state would report a change", report), nil
	}
}

// pretend returns a plan that is applied by doing nothing but report.
func pretend(preview string, report state.Report) state.Plan {
	return state.Change(preview, report.Changes, func() (state.Report, error) { return report, nil })
}

func madeUpChange() *value.Dict {
	change := value.NewDict().Set("old", value.Str("Unchanged")).Set("new", value.Str("Something pretended to change"))
	return value.NewDict().Set("testing", change)
}

type configurableArgs struct {
	nameArg
	Changes  value.Value               `arg:"changes=True" doc:"whether to report a made-up change: True, False or Random"`
	Result   function.Opt[value.Value] `arg:"result=True" doc:"whether to succeed: True, False or Random"`
	Comment  function.Opt[string]      `arg:"comment=" doc:"the comment to report"`
	Warnings []string                  `arg:"warnings=None" doc:"warnings to add to the state's return"`
}

func (a configurableArgs) report() reportArgs {
	report := reportArgs{Changes: a.Changes, Result: a.Result}
	if a.Comment.Given && a.Comment.Set {
		report.Comment = function.Some[value.Value](value.Str(a.Comment.Value))
	}
	return report
}

func configurable(c *state.Call, a configurableArgs) (state.Plan, error) {
	changes, err := choice("changes", a.Changes)
	if err != nil {
		return state.Plan{}, err
	}
	succeeds, err := choice("result", a.Result.Value)
	if err != nil {
		return state.Plan{}, err
	}

	for _, warning := range a.Warnings {
		c.Warn("%s", warning)
	}

	report := state.Report{Result: state.ResultOf(value.Bool(succeeds)), Comment: a.Comment.Value}
	if changes {
		report.Changes = madeUpChange()
	}

	// As in Salt, a test without changes succeeds, whatever the result would be.
	plan := pretend(a.report().commentOr("This is a test"), report)
	if !changes {
		plan.Result = state.Succeeded
	}
	return plan, nil
}

// choice reads True, False or Random.
func choice(argument string, v value.Value) (bool, error) {
	if fixed, ok := v.(value.Bool); ok {
		return bool(fixed), nil
	}
	if !strings.EqualFold(value.Text(v), "random") {
		return false, function.BadArgument("argument '%s' must be True, False or Random", argument)
	}
	return rand.N(2) == 0, nil
}

type notificationArgs struct {
	nameArg
	Text value.Value `arg:"text=None" doc:"the comment, which must be given; a list gives a line for each item"`
	reportArgs
}

func notification(_ *state.Call, a notificationArgs) (state.Plan, error) {
	if !value.Truth(a.Text) {
		return state.Plan{}, function.BadArgument("argument 'text' is missing")
	}
	return state.Unchanged(commentText(a.Text)), nil
}

type checkPillarArgs struct {
	nameArg
	Present    []string `arg:"present=None" doc:"paths, such as app:port, that must hold any value but None"`
	Boolean    []string `arg:"boolean=None" doc:"paths that must hold True or False"`
	Integer    []string `arg:"integer=None" doc:"paths that must hold a whole number"`
	String     []string `arg:"string=None" doc:"paths that must hold text"`
	Listing    []string `arg:"listing=None" doc:"paths that must hold a list"`
	Dictionary []string `arg:"dictionary=None" doc:"paths that must hold a dictionary"`
	Verbose    bool     `arg:"verbose=False" doc:"name the keys that passed too"`
}

func (checkPillarArgs) report() reportArgs { return reportArgs{} }

func checkPillar(c *state.Call, a checkPillarArgs) (state.Plan, error) {
	pillar, err := c.Pillar()
	if err != nil {
		return state.Plan{}, err
	}

	var faults, passed []string
	for _, check := range []struct {
		paths    []string
		typeName string
	}{
		{a.Present, ""}, {a.Boolean, "bool"}, {a.Integer, "int"},
		{a.String, "str"}, {a.Listing, "list"}, {a.Dictionary, "dict"},
	} {
		for _, path := range check.paths {
			v, _ := value.Traverse(pillar, path, ":")
			switch found := v.TypeName(); {
			case value.IsNone(v):
				faults = append(faults, fmt.Sprintf("Pillar key %q is missing.", path))
			// In Python a bool is an int.
			case check.typeName == "", check.typeName == found, check.typeName == "int" && found == "bool":
				passed = append(passed, fmt.Sprintf("Pillar key %q is a %s.", path, found))
			default:
				faults = append(faults, fmt.Sprintf("Pillar key %q is a %s, not a %s.", path, found, check.typeName))
			}
		}
	}
	if len(faults)+len(passed) == 0 {
		return state.Plan{}, function.BadArgument("no pillar key is given to check")
	}

	lines := faults
	if a.Verbose {
		lines = append(lines, passed...)
	}
	plan := state.Unchanged(strings.Join(lines, "\n"))
	if len(faults) > 0 {
		plan.Result = state.Failed
	}
	return plan, nil
}
