package saltutil

import (
	"fmt"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/args"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/topfile"
)

// controllerFunctions are those of the saltutil module that work on a controller:
// in orchestrations, pillar templates and reactions.
var controllerFunctions = []function.Function{
	{
		Name: "saltutil.runner", Run: function.With(runRunner), Relays: true,
		Doc: "Run a runner, and return its result. It works on a controller only.",
	},
	{
		Name: "saltutil.wheel", Run: function.With(runWheel), Relays: true,
		Doc: "Run a wheel function, and describe its job. It works on a controller only.",
	},
	{
		Name: "saltutil.cmd", Run: function.With(runOnAgents),
		Doc: "Run a function on agents, and return each one's ret and retcode. It works on a controller only.",
	},
}

// RunnerOrder types the arguments of a runner or a wheel function as the command line does.
func RunnerOrder(place function.Place, fun string, given []value.Value, keywords *value.Dict) function.Order {
	order := function.Order{Place: place, Function: fun}
	order.Args, order.Kwargs = args.Split(given, keywords, args.ParseValue)
	for _, key := range order.Kwargs.Keys() {
		if strings.HasPrefix(value.Text(key), "__") {
			order.Kwargs.Delete(key)
		}
	}
	return order
}

func runOne(c *function.Call, order function.Order) (function.Finished, error) {
	controller, err := c.Controller()
	if err != nil {
		return function.Finished{}, fmt.Errorf("%s cannot be run: %w", order.Function, err)
	}

	finished, err := controller.Run(c, "", order)
	if err != nil {
		return function.Finished{}, err
	}
	return finished[0], nil
}

// runHere returns the job as Salt's full_return describes it.
func runHere(c *function.Call, prefix string, order function.Order) (*value.Dict, error) {
	finished, err := runOne(c, order)
	if err != nil {
		return nil, err
	}

	answer := finished.Answers[0]
	if answer.Missing != "" {
		return nil, fmt.Errorf("%s did not return: %s", order.Function, answer.Missing)
	}
	if answer.Retcode != 0 {
		c.Retcode = function.RetcodeSoftFailure
	}
	return value.NewDict().Set("fun", value.Str(prefix+order.Function)).Set("jid", value.Str(finished.JID)).
		Set("return", answer.Value).Set("success", value.Bool(answer.Retcode == 0)), nil
}

type runnerArgs struct {
	Name       string           `arg:"name" doc:"the runner"`
	Arg        []value.Value    `arg:"arg=None" doc:"its positional arguments"`
	Kwarg      *value.Dict      `arg:"kwarg=None" doc:"its keywords"`
	FullReturn bool             `arg:"full_return=False" doc:"describe the job, with the result under return"`
	Saltenv    string           `arg:"saltenv=base" doc:"passed to a runner that takes one and is given none"`
	_          function.Refused `arg:"jid=None"`
	Extra      *value.Dict      `arg:"**kwargs" doc:"go to the runner"`
}

func runRunner(c *function.Call, a runnerArgs) (value.Value, error) {
	order := RunnerOrder(function.AsRunner, a.Name, a.Arg, a.Kwarg.Copy().Update(a.Extra))
	order.Saltenv = a.Saltenv

	described, err := runHere(c, "runner.", order)
	if err != nil || a.FullReturn {
		return described, err
	}

	// A template would take the text of an error for data.
	if failure, isText := described.At("return").(value.Str); isText && described.At("success") == value.False {
		return nil, fmt.Errorf("the runner %s failed: %s", order.Function, failure)
	}
	return described.At("return"), nil
}

type wheelArgs struct {
	Name  string        `arg:"name" doc:"the wheel function"`
	Args  []value.Value `arg:"*args" doc:"its positional arguments"`
	Extra *value.Dict   `arg:"**kwargs" doc:"go to the wheel function"`
}

func runWheel(c *function.Call, a wheelArgs) (value.Value, error) {
	return runHere(c, "wheel.", RunnerOrder(function.AsWheel, a.Name, a.Args, a.Extra))
}

// NoteFailures sets the retcode unless a job reached some agents, and all of those succeeded.
func NoteFailures(c *function.Call, finished function.Finished) {
	failed := func(answer function.Answer) bool { return answer.Missing != "" || answer.Retcode != 0 }
	if len(finished.Answers) == 0 || slices.ContainsFunc(finished.Answers, failed) {
		c.Retcode = function.RetcodeSoftFailure
	}
}

type cmdArgs struct {
	Tgt     value.Value   `arg:"tgt" doc:"the agents to run it on"`
	Fun     string        `arg:"fun" doc:"the function"`
	Arg     []value.Value `arg:"arg=None" doc:"its positional arguments"`
	_       function.KeywordsOnly
	TgtType string      `arg:"tgt_type=glob" doc:"how to read tgt"`
	Kwarg   *value.Dict `arg:"kwarg=None" doc:"the function's keywords"`
	JobArgs
	ExpectMinions bool `arg:"expect_minions=False" doc:"list each agent that did not return as failed"`
	_             function.IgnoredKeywords
}

func runOnAgents(c *function.Call, a cmdArgs) (value.Value, error) {
	finished, err := runOne(c, a.Order(c, topfile.Target(a.Tgt, a.TgtType), a.Fun, a.Arg, a.Kwarg))
	NoteFailures(c, finished)

	returns := value.NewDict()
	for _, answer := range finished.Answers {
		if answer.Missing != "" {
			if a.ExpectMinions {
				returns.Set(answer.Agent, value.NewDict().Set("failed", value.True))
			}
			continue
		}

		described := value.NewDict().Set("ret", answer.Value).Set("retcode", value.Int(answer.Retcode)).
			Set("jid", value.Str(finished.JID))
		if answer.Outputter != "" {
			described.Set("out", value.Str(answer.Outputter))
		}
		returns.Set(answer.Agent, described)
	}
	return returns, err
}
