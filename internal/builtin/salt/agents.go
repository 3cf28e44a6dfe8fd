package salt

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/builtin/saltutil"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/state"
)

// tally sorts the agents of one step.
type tally struct {
	excused []string
	failed  []string
	// returns holds what the step reports as changes.
	returns *value.Dict
	silent  []string
}

// runOnAgents leaves out the agents that were offline, unless the step expects them.
func runOnAgents(c *state.Call, order function.Order) (function.Finished, *tally, error) {
	all, err := run(c, order)
	if err != nil {
		return function.Finished{}, nil, err
	}
	finished := all[0]
	finished.Answers = slices.DeleteFunc(finished.Answers, func(answer function.Answer) bool {
		skipped := answer.Offline && !c.Bool("expect_minions")
		if skipped {
			c.Warn("%s was left out: %s", answer.Agent, answer.Missing)
		}
		return skipped
	})
	return finished, &tally{excused: words(c.Value("fail_minions")), returns: value.NewDict()}, nil
}

// words reads a list, or text with commas.
func words(v value.Value) (texts []string) {
	items, isList := value.Sequence(v)
	for _, item := range items {
		texts = append(texts, value.Text(item))
	}
	if !isList && !value.IsNone(v) {
		for word := range strings.SplitSeq(value.Text(v), ",") {
			texts = append(texts, strings.TrimSpace(word))
		}
	}
	return texts
}

func (t *tally) fail(answer function.Answer) {
	if answer.Missing != "" {
		answer.Value = value.False
		t.silent = append(t.silent, fmt.Sprintf("\n%s did not return: %s", answer.Agent, answer.Missing))
	}
	if answer.Trouble != "" {
		t.silent = append(t.silent, fmt.Sprintf("\n%s %s", answer.Agent, answer.Trouble))
	}
	t.returns.Set(answer.Agent, answer.Value)
	if !slices.Contains(t.excused, answer.Agent) {
		t.failed = append(t.failed, answer.Agent)
	}
}

func (t *tally) agents() string { return strings.Join(words(value.NewList(t.returns.Keys()...)), ", ") }

func runFunction(c *state.Call) (state.Plan, error) {
	given, isList := value.Sequence(c.Value("arg"))
	if text, isText := c.Value("arg").(value.Str); isText {
		c.Warn("arg should be a list")
		given = value.StrList(strings.Fields(string(text))).Items
	} else if !isList && c.Has("arg") {
		return state.Plan{}, function.BadArgument("argument 'arg' must be a list")
	}
	if c.Has("fail_function") {
		if _, err := c.Env.Functions.Lookup(c.Str("fail_function")); err != nil {
			return state.Plan{}, fmt.Errorf("the fail_function %w", err)
		}
	}

	name := c.Str("name")
	order := saltutil.AgentOrder(&c.Call, name, given, c.Dict("kwarg"))
	order.FalseFails = order.Canary != 0 || order.MaxFailures != "" || order.Failhard // as in passes
	if c.Has("fail_function") && (order.Canary != 0 || order.MaxFailures != "") {
		return state.Plan{}, function.BadArgument(
			"fail_function judges only once the batch is over, so canary and max_failures cannot heed it: let the function itself fail")
	}

	return state.Change(fmt.Sprintf("Function %s would be executed on target %s", name, value.Text(c.Value("tgt"))), nil, func() (state.Report, error) {
		finished, t, err := runOnAgents(c, order)
		if err != nil {
			return state.Report{}, err
		}
		if len(finished.Answers) == 0 {
			return withJID(state.Report{}, finished), errors.New("no minions responded")
		}
		for _, answer := range finished.Answers {
			if passes(c, answer) {
				t.returns.Set(answer.Agent, answer.Value)
			} else {
				t.fail(answer)
			}
		}
		report := state.Done("Function ran successfully.", value.NewDict().Set("ret", t.returns))
		if len(t.failed) > 0 {
			report.Result, report.Comment = state.Failed, fmt.Sprintf("Running function %s failed on minions: %s.", name, strings.Join(t.failed, ", "))
		}
		report.Comment += fmt.Sprintf(" Function %s ran on %s.%s", name, t.agents(), strings.Join(t.silent, ""))
		return withJID(report, finished), nil
	}), nil
}

func passes(c *state.Call, answer function.Answer) bool {
	if answer.Missing != "" || answer.Retcode != 0 || answer.Value == value.False {
		return false
	}
	if !c.Has("fail_function") {
		return true
	}
	verdict, err := c.Invoke(c.Str("fail_function"), []value.Value{answer.Value}, nil)
	if err != nil {
		c.Warn("the fail_function failed for %s: %v", answer.Agent, err)
	}
	return err == nil && value.Truth(verdict)
}

func stateOrder(c *state.Call) (function.Order, error) {
	kwargs := value.NewDict()
	if c.Test {
		kwargs.Set("test", value.True)
	} else if c.Has("test") {
		kwargs.Set("test", c.Value("test"))
	}
	for _, key := range []string{"pillar", "pillarenv", "saltenv", "exclude"} {
		if value.Truth(c.Value(key)) {
			kwargs.Set(key, c.Value(key))
		}
	}
	kwargs.Set("queue", c.Value("queue")).Set("concurrent", c.Value("concurrent"))
	order := saltutil.AgentOrder(&c.Call, "state.highstate", nil, kwargs)
	switch {
	case c.Bool("highstate"):
	case c.Str("top") != "":
		order.Function, order.Args = "state.top", []value.Value{c.Value("top")}
	case value.Truth(c.Value("sls")):
		order.Function, order.Args = "state.sls", []value.Value{value.Str(strings.Join(words(c.Value("sls")), ","))}
	default:
		return order, function.BadArgument("one of highstate, sls and top is needed")
	}
	return order, nil
}

func applyStates(c *state.Call) (state.Plan, error) {
	order, err := stateOrder(c)
	if err != nil {
		return state.Plan{}, err
	}
	apply := func() (state.Report, error) {
		finished, t, err := runOnAgents(c, order)
		if err != nil {
			return state.Report{}, err
		}
		if len(finished.Answers) == 0 && c.Bool("expect_minions") {
			return state.Report{}, errors.New("no minions returned")
		}
		return withJID(t.reportStates(c, finished.Answers), finished), nil
	}
	if !c.Test {
		return state.Change("", nil, apply), nil
	}
	// Only the agents can tell what would change.
	report, err := apply()
	return state.Plan{Report: report}, err
}

func (t *tally) reportStates(c *state.Call, answers []function.Answer) state.Report {
	var unchanged []string
	for _, answer := range answers {
		switch results, isRun := answer.Value.(*value.Dict); {
		case !isRun || answer.Retcode != 0:
			t.fail(answer)
		case hasChanges(results):
			t.returns.Set(answer.Agent, results)
		default:
			unchanged = append(unchanged, answer.Agent)
		}
	}
	report := state.Report{Comment: "States ran successfully."}
	if t.returns.Len() > 0 {
		report.Changes = value.NewDict().Set("out", value.Str("highstate")).Set("ret", t.returns)
		report.Comment += " Updating " + t.agents() + "."
		if c.Test || c.Bool("test") {
			report.Result = state.Pending
		}
	}
	if len(unchanged) > 0 {
		report.Comment += " No changes made to " + strings.Join(unchanged, ", ") + "."
	}
	if len(t.failed) > c.Int("allow_fail") {
		report.Result, report.Comment = state.Failed, "Run failed on minions: "+strings.Join(t.failed, ", ")
	}
	report.Comment += strings.Join(t.silent, "")
	return report
}

func hasChanges(results *value.Dict) bool {
	for _, item := range results.All() {
		if result, _ := item.(*value.Dict); value.Truth(result.At("changes")) {
			return true
		}
	}
	return false
}
