package salt

import (
	"errors"
	"fmt"
	"strings"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/state"
)

type functionArgs struct {
	Name string `arg:"name" doc:"the execution function"`
	agentArgs
	ExpectMinions bool                 `arg:"expect_minions=False" doc:"count an agent that is offline as failed"`
	FailFunction  function.Opt[string] `arg:"fail_function=None" doc:"a function on the controller that gets each return, and is false for a failure"`
	Arg           value.Value          `arg:"arg=None" doc:"the function's positional arguments, as a list"`
	Kwarg         *value.Dict          `arg:"kwarg=None" doc:"its keyword arguments"`
	_             function.IgnoredKeywords
}

func runFunction(c *state.Call, a functionArgs) (state.Plan, error) {
	order, err := a.functionOrder(c)
	if err != nil {
		return state.Plan{}, err
	}

	comment := fmt.Sprintf("Function %s would be executed on target %s", a.Name, value.Text(a.Tgt))
	return state.Change(comment, nil, func() (state.Report, error) {
		finished, err := runOnAgents(c, order, a.ExpectMinions)
		if err != nil {
			return state.Report{}, err
		}
		if len(finished.Answers) == 0 {
			return withJID(state.Report{}, finished), errors.New("no minions responded")
		}
		return withJID(a.report(c, finished.Answers), finished), nil
	}), nil
}

func (a functionArgs) functionOrder(c *state.Call) (function.Order, error) {
	given, isList := value.Sequence(a.Arg)
	if text, isText := a.Arg.(value.Str); isText {
		c.Warn("arg should be a list")
		given = value.StrList(strings.Fields(string(text))).Items
	} else if !isList && !value.IsNone(a.Arg) {
		return function.Order{}, function.BadArgument("argument 'arg' must be a list")
	}

	order := a.order(c, a.Name, given, a.Kwarg)
	countsFailures := order.Canary != 0 || order.MaxFailures != ""
	order.FalseFails = countsFailures || order.Failhard // as in passes
	if !a.FailFunction.Set {
		return order, nil
	}

	if _, err := c.Env.Functions.Lookup(a.FailFunction.Value); err != nil {
		return function.Order{}, fmt.Errorf("the fail_function %w", err)
	}
	if countsFailures {
		return function.Order{}, function.BadArgument("fail_function judges only once the batch is over, " +
			"so canary and max_failures cannot heed it: let the function itself fail")
	}
	return order, nil
}

func (a functionArgs) report(c *state.Call, answers []function.Answer) state.Report {
	t := newTally(a.agentArgs)
	for _, answer := range answers {
		if a.passes(c, answer) {
			t.returns.Set(answer.Agent, answer.Value)
		} else {
			t.fail(answer)
		}
	}

	report := state.Done("Function ran successfully.", value.NewDict().Set("ret", t.returns))
	if len(t.failed) > 0 {
		report.Result = state.Failed
		report.Comment = fmt.Sprintf("Running function %s failed on minions: %s.", a.Name, strings.Join(t.failed, ", "))
	}
	report.Comment += fmt.Sprintf(" Function %s ran on %s.%s", a.Name, t.agents(), strings.Join(t.silent, ""))
	return report
}

func (a functionArgs) passes(c *state.Call, answer function.Answer) bool {
	if answer.Missing != "" || answer.Retcode != 0 || answer.Value == value.False {
		return false
	}
	if !a.FailFunction.Set {
		return true
	}

	verdict, err := c.Invoke(a.FailFunction.Value, []value.Value{answer.Value}, nil)
	if err != nil {
		c.Warn("the fail_function failed for %s: %v", answer.Agent, err)
		return false
	}
	return value.Truth(verdict)
}
