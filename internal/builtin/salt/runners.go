package salt

import (
	"fmt"
	"strings"

	"github.com/brinemesh/brine/internal/builtin/saltutil"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/state"
)

type runnerArgs struct {
	Name  string        `arg:"name" doc:"the runner"`
	Arg   []value.Value `arg:"arg=None" doc:"its positional arguments"`
	Kwarg *value.Dict   `arg:"kwarg=None" doc:"its keyword arguments"`
	Extra *value.Dict   `arg:"**kwargs" doc:"go to the runner"`
}

func runner(c *state.Call, a runnerArgs) (state.Plan, error) {
	order := saltutil.RunnerOrder(function.AsRunner, a.Name, a.Arg, a.Kwarg.Copy().Update(a.Extra))
	return planHere(c, "Runner", order), nil
}

type wheelArgs struct {
	Name  string      `arg:"name" doc:"the wheel function"`
	Extra *value.Dict `arg:"**kwargs" doc:"go to the function"`
}

func wheel(c *state.Call, a wheelArgs) (state.Plan, error) {
	return planHere(c, "Wheel", saltutil.RunnerOrder(function.AsWheel, a.Name, nil, a.Extra)), nil
}

func planHere(c *state.Call, kind string, order function.Order) state.Plan {
	order.Saltenv = c.Saltenv()
	subject := fmt.Sprintf("%s function '%s'", kind, order.Function)
	return state.Change(subject+" would be executed.", nil, func() (state.Report, error) {
		finished, err := run(c, order)
		if err != nil {
			return state.Report{}, err
		}
		answer := finished[0].Answers[0]
		report := state.Done(subject+" executed.", value.NewDict().Set("return", answer.Value))
		switch {
		case answer.Missing != "":
			report = state.Report{Result: state.Failed, Comment: subject + " did not return: " + answer.Missing}
		case failedHere(answer):
			report.Result, report.Comment = state.Failed, subject+" failed."
		}
		return withJID(report, finished[0]), nil
	})
}

func failedHere(answer function.Answer) bool {
	fields, _ := answer.Value.(*value.Dict)
	return answer.Missing != "" || answer.Retcode != 0 || fields.Has("Error")
}

// merged reads a list of one-entry maps, as an SLS gives arguments, or a map.
func merged(v value.Value) (*value.Dict, bool) {
	all := value.NewDict()
	for _, item := range value.Items(v) {
		pair, ok := item.(*value.Dict)
		if !ok {
			return nil, false
		}
		all.Update(pair)
	}
	return all, true
}

type parallelArgs struct {
	Name    value.Value `arg:"name" doc:"names the step"`
	Runners value.Value `arg:"runners" doc:"maps an id to a runner's name, arg and kwarg; the name is the id unless given"`
	_       function.IgnoredKeywords
}

func parallelRunners(c *state.Call, a parallelArgs) (state.Plan, error) {
	runners, ok := a.Runners.(*value.Dict)
	if name, isText := a.Runners.(value.Str); isText {
		runners = value.NewDict().Set(string(name), value.None)
	} else if !ok {
		return state.Plan{}, function.BadArgument("argument 'runners' must be a name or a dictionary")
	}

	var ids []string
	var orders []function.Order
	for key, given := range runners.All() {
		id := value.Text(key)
		order, err := parallelOrder(id, given)
		if err != nil {
			return state.Plan{}, err
		}
		order.Saltenv = c.Saltenv()
		ids, orders = append(ids, id), append(orders, order)
	}

	return state.Change("These runners would be executed: "+strings.Join(ids, ", "), nil, func() (state.Report, error) {
		finished, err := run(c, orders...)
		if err != nil {
			return state.Report{}, err
		}
		return reportRunners(ids, finished), nil
	}), nil
}

// parallelOrder reads one entry of the argument runners.
func parallelOrder(id string, given value.Value) (function.Order, error) {
	options, ok := merged(given)
	kwargs, isDict := merged(options.At("kwarg"))
	if !ok || !isDict {
		return function.Order{}, function.BadArgument("the runner '%s' must be given as a list of name, arg and kwarg", id)
	}
	for _, key := range options.Keys() {
		if option := value.Text(key); option != "name" && option != "arg" && option != "kwarg" {
			return function.Order{}, function.BadArgument("the runner '%s' has '%s'; its keywords go under kwarg", id, option)
		}
	}

	name := id
	if named, ok := options.Get("name"); ok {
		name = value.Text(named)
	}
	return saltutil.RunnerOrder(function.AsRunner, name, value.Items(options.At("arg")), kwargs), nil
}

func reportRunners(ids []string, finished []function.Finished) state.Report {
	var failures []string
	returns, changesOfRuns, allAreRuns := value.NewDict(), value.NewDict(), true
	for i, id := range ids {
		answer := finished[i].Answers[0]
		fields, _ := answer.Value.(*value.Dict)
		if answer.Missing != "" {
			failures = append(failures, fmt.Sprintf("Runner %s did not return: %s", id, answer.Missing))
		} else if failedHere(answer) || value.Truth(fields.At("exit_code")) {
			failures = append(failures, fmt.Sprintf("Runner %s failed; see job %s.", id, finished[i].JID))
		}
		returns.Set(id, answer.Value)
		if fields.At("outputter") != value.Str("highstate") || !fields.Has("data") {
			allAreRuns = false
		} else if changes := changesIn(fields.At("data")); value.Truth(changes) {
			changesOfRuns.Set(id, changes)
		}
	}
	report := state.Done("All runner functions executed successfully.", changesOfRuns)
	if !allAreRuns {
		report.Changes = value.NewDict().Set("ret", returns)
	}
	if len(failures) > 0 {
		report.Result, report.Comment = state.Failed, strings.Join(failures, "\n")
	}
	return report
}

// changesIn cuts an orchestration's return down to what its steps changed.
func changesIn(v value.Value) value.Value {
	fields, _ := v.(*value.Dict)
	if changes, isResult := fields.Get("changes"); isResult {
		if nested, _ := changes.(*value.Dict); nested.At("out") == value.Str("highstate") && nested.Has("ret") {
			return nested.At("ret")
		}
		return changes
	}
	found := value.NewDict()
	for key, item := range fields.All() {
		if changes := changesIn(item); value.Truth(changes) {
			found.Set(value.Text(key), changes)
		}
	}
	return found
}
