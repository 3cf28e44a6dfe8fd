package modulerun

import (
	"fmt"
	"strings"

	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/state"
)

// planKeyed serves the form in which each key is a function.
func planKeyed(c *state.Call, a runArgs) (state.Plan, error) {
	// The state's result has the list of keys for its name.
	keys := a.Extra.Keys()
	renamed := value.NewDict().Set("name", value.NewList(keys...))

	var names []string
	for _, key := range keys {
		if _, err := c.Env.Functions.Lookup(functionOf(key)); err != nil {
			return state.Plan{Report: state.Report{Extra: renamed}}, fmt.Errorf("the module function %w", err)
		}
		names = append(names, functionOf(key))
	}

	plan := state.Change("To be executed: "+strings.Join(names, ", "), nil, func() (state.Report, error) {
		report := invokeEach(c, a)
		report.Extra = renamed
		return report, nil
	})
	plan.Extra = renamed
	return plan, nil
}

// invokeEach calls every function, even after one has failed.
func invokeEach(c *state.Call, a runArgs) state.Report {
	report := state.Report{Changes: value.NewDict()}

	var comments []string
	for key, given := range a.Extra.All() {
		args, kwargs := splitArguments(given)
		answer, failed, err := a.invoke(c, functionOf(key), args, kwargs)

		comment := "Success"
		switch {
		case err != nil:
			report.Result, comment = state.Failed, "failed: "+err.Error()
		case failed:
			report.Result, comment = state.Failed, "failed: "+value.Text(answer)
		default:
			report.Changes.Set(value.Text(key), answer)
		}
		comments = append(comments, value.Text(key)+": "+comment)
	}

	report.Comment = strings.Join(comments, ", ")
	return report
}

// functionOf strips the label that lets one state call a function twice, as in "cmd.run:first".
func functionOf(key value.Value) string {
	name, _, _ := strings.Cut(value.Text(key), ":")
	return name
}

// splitArguments takes each dictionary in a list for keywords, and any other item for a positional argument.
func splitArguments(given value.Value) (args []value.Value, kwargs *value.Dict) {
	kwargs = value.NewDict()
	for _, item := range value.Items(given) {
		if keywords, ok := item.(*value.Dict); ok {
			kwargs.Update(keywords)
		} else {
			args = append(args, item)
		}
	}
	return args, kwargs
}
