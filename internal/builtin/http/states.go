package http

import (
	"fmt"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/pyre"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/state"
)

const (
	expectation = "match:str=None, match_type:str='string', status:list=None, status_type:str='string'"
	keywords    = "request_interval:float=1, *, test_url:str=None, **kwargs(are those of the function http.query)"
)

var stateFunctions = []state.Function{
	{
		Name: "http.query", OldPlan: queryState, Relays: true,
		Params: "name:str, " + expectation + ", wait_for:float=0, " + keywords,
		Doc: "Make a request, and succeed if the answer holds the text match and has the status.\n\n" +
			"Either may be a regular expression, with its type set to pcre, and status a list. " +
			"test=True sends nothing, or asks test_url.",
	},
	{
		Name: "http.wait_for_successful_query", OldPlan: queryState, Relays: true,
		Params: "name:str, wait_for:float=300, " + expectation + ", " + keywords,
		Doc:    "Repeat the state http.query until it succeeds or wait_for seconds have passed.",
	},
}

func queryState(c *state.Call) (state.Plan, error) {
	switch {
	case !c.Has("match") && !c.Has("status"):
		return state.Plan{}, function.BadArgument("it needs match or status")
	case !slices.Contains([]string{"string", "pcre"}, c.Str("match_type")) || !slices.Contains([]string{"string", "pcre", "list"}, c.Str("status_type")):
		return state.Plan{}, function.BadArgument("match_type must be string or pcre, and status_type string, pcre or list")
	}
	plan := state.Change("The request would be made", nil, func() (report state.Report, err error) {
		err = Retry(&c.Call, func(caller *function.Call) (succeeded bool, err error) {
			report, err = attempt(c, caller)
			return report.Result == state.Succeeded, err
		})
		return report, err
	})
	if !c.Test {
		return plan, nil
	}
	report, err := attempt(c, &c.Call) // with test set, which spares the real URL
	plan.Extra = report.Extra
	if c.Has("test_url") {
		plan.Comment += ". At test_url: " + report.Comment
	}
	return plan, err
}

func attempt(c *state.Call, caller *function.Call) (state.Report, error) {
	arguments := c.Extra.Copy().Set("text", value.True).Set("status", value.True)
	arguments.Set("test", value.Bool(c.Test || value.Truth(c.Extra.At("test")))).Set("test_url", c.Value("test_url"))
	answer, err := caller.Invoke("http.query", []value.Value{c.Value("name")}, arguments)
	if err != nil {
		return state.Report{}, err
	}
	data, _ := answer.(*value.Dict)
	report := state.Report{Comment: "The answer is as expected", Extra: value.NewDict().Set("data", data)}
	var faults []string
	text, _ := data.At("text").(value.Str)
	if binary, ok := data.At("text").(value.Bytes); ok {
		text = value.Str(binary)
	}
	if c.Has("match") {
		expression := c.Str("match")
		if c.Str("match_type") == "string" {
			expression = pyre.Escape(expression)
		}
		if found, err := search(expression, string(text)); err != nil {
			return report, fmt.Errorf("match: %w", err)
		} else if !found || !data.Has("text") {
			faults = append(faults, fmt.Sprintf("The answer does not hold %q.", c.Str("match")))
		}
	}
	if wanted, status := c.Strings("status"), value.Text(data.At("status")); c.Has("status") {
		found := slices.Contains(wanted, status)
		if c.Str("status_type") == "pcre" {
			if found, err = search(strings.Join(wanted, "|"), status); err != nil {
				return report, fmt.Errorf("status: %w", err)
			}
		}
		if !found {
			faults = append(faults, fmt.Sprintf("The status is %s, not %s.", status, strings.Join(wanted, " or ")))
		}
	}
	if faults != nil {
		if report.Result, report.Comment = state.Failed, strings.Join(faults, " "); data.Has("error") {
			report.Comment += " " + value.Text(data.At("error"))
		}
	}
	return report, nil
}

func search(expression, text string) (bool, error) {
	pattern, err := pyre.Compile(expression, 0)
	if err != nil {
		return false, err
	}
	match, err := pattern.Search(text)
	return match != nil, err
}
