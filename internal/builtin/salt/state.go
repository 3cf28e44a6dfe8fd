package salt

import (
	"errors"
	"strings"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/state"
)

type stateArgs struct {
	Name string `arg:"name" doc:"names the step"`
	agentArgs
	ExpectMinions bool               `arg:"expect_minions=True" doc:"count an agent that is offline as failed"`
	Highstate     bool               `arg:"highstate=None" doc:"apply the highstate; it comes before top and sls"`
	SLS           value.Value        `arg:"sls=None" doc:"the SLS files to apply, as a list or between commas"`
	Top           string             `arg:"top=None" doc:"apply what this top file selects; it comes before sls"`
	Saltenv       string             `arg:"saltenv=None" doc:"the environment of the SLS files"`
	Test          function.Opt[bool] `arg:"test=None" doc:"only report what would change; always so when the orchestration is a test"`
	Pillar        *value.Dict        `arg:"pillar=None" doc:"data to merge over each agent's pillar"`
	Pillarenv     string             `arg:"pillarenv=None" doc:"the environment of the agents' pillars"`
	Exclude       value.Value        `arg:"exclude=None" doc:"the SLS files or ids to leave out"`
	AllowFail     int                `arg:"allow_fail=0" doc:"how many agents may fail, not counting fail_minions"`
	Concurrent    bool               `arg:"concurrent=False" doc:"run even while an agent has another state run"`
	Queue         value.Value        `arg:"queue=False" doc:"wait for an agent's other state run rather than fail"`
	_             function.Refused   `arg:"env=None"`
	_             function.NoEffect  `arg:"orchestration_jid=None" doc:"a step's job is tied to its orchestration anyway"`
	_             function.IgnoredKeywords
}

func applyStates(c *state.Call, a stateArgs) (state.Plan, error) {
	order, err := a.stateOrder(c)
	if err != nil {
		return state.Plan{}, err
	}

	apply := func() (state.Report, error) {
		finished, err := runOnAgents(c, order, a.ExpectMinions)
		if err != nil {
			return state.Report{}, err
		}
		if len(finished.Answers) == 0 && a.ExpectMinions {
			return state.Report{}, errors.New("no minions returned")
		}
		return withJID(a.report(c, finished.Answers), finished), nil
	}
	if !c.Test {
		return state.Change("", nil, apply), nil
	}

	// Only the agents can tell what would change, and the order asks them for a preview.
	report, err := apply()
	return state.Plan{Report: report}, err
}

func (a stateArgs) stateOrder(c *state.Call) (function.Order, error) {
	order := a.order(c, "state.highstate", nil, a.keywords(c))

	switch {
	case a.Highstate:
	case a.Top != "":
		order.Function, order.Args = "state.top", []value.Value{value.Str(a.Top)}
	case value.Truth(a.SLS):
		order.Function, order.Args = "state.sls", []value.Value{value.Str(strings.Join(value.CommaTexts(a.SLS), ","))}
	default:
		return order, function.BadArgument("one of highstate, sls and top is needed")
	}
	return order, nil
}

// keywords returns those of the state function that the agents run.
func (a stateArgs) keywords(c *state.Call) *value.Dict {
	kwargs := value.NewDict()
	if c.Test || a.Test.Set {
		kwargs.Set("test", value.Bool(c.Test || a.Test.Value))
	}

	if a.Pillar.Len() > 0 {
		kwargs.Set("pillar", a.Pillar)
	}
	if a.Pillarenv != "" {
		kwargs.Set("pillarenv", value.Str(a.Pillarenv))
	}
	if a.Saltenv != "" {
		kwargs.Set("saltenv", value.Str(a.Saltenv))
	}
	if value.Truth(a.Exclude) {
		kwargs.Set("exclude", a.Exclude)
	}

	return kwargs.Set("queue", a.Queue).Set("concurrent", value.Bool(a.Concurrent))
}

func (a stateArgs) report(c *state.Call, answers []function.Answer) state.Report {
	t := newTally(a.agentArgs)
	var unchanged []string
	for _, answer := range answers {
		results, isRun := answer.Value.(*value.Dict)
		switch {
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
		if c.Test || a.Test.Value {
			report.Result = state.Pending
		}
	}
	if len(unchanged) > 0 {
		report.Comment += " No changes made to " + strings.Join(unchanged, ", ") + "."
	}

	if len(t.failed) > a.AllowFail {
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
