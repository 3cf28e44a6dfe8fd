package http

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/pyre"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/state"
)

type stateArgs struct {
	Name       string                 `arg:"name" doc:"the http:// or https:// address"`
	Match      function.Opt[string]   `arg:"match=None" doc:"text that the answer must hold"`
	MatchType  string                 `arg:"match_type=string" doc:"string, or pcre if match is a regular expression"`
	Status     function.Opt[[]string] `arg:"status=None" doc:"the status that the answer must have, or a list of them"`
	StatusType string                 `arg:"status_type=string" doc:"string or list, or pcre if status is a regular expression"`
	WaitFor    time.Duration          `arg:"wait_for=0" doc:"seconds for which to keep trying"`
	Interval   time.Duration          `arg:"request_interval=1" doc:"seconds between two attempts"`
	_          function.KeywordsOnly
	TestURL    function.Opt[string] `arg:"test_url=None" doc:"the address to ask under test=True, which otherwise sends nothing"`
	Extra      *value.Dict          `arg:"**kwargs" doc:"are those of the function http.query"`
}

func (a stateArgs) check() error {
	switch {
	case !a.Match.Set && !a.Status.Set:
		return function.BadArgument("it needs match or status")
	case !slices.Contains([]string{"string", "pcre"}, a.MatchType),
		!slices.Contains([]string{"string", "pcre", "list"}, a.StatusType):
		return function.BadArgument("match_type must be string or pcre, and status_type string, pcre or list")
	}
	return nil
}

func planQuery(c *state.Call, args stateArgs) (state.Plan, error) {
	if err := args.check(); err != nil {
		return state.Plan{}, err
	}

	plan := state.Change("The request would be made", nil, func() (state.Report, error) {
		var report state.Report
		err := repeat(&c.Call, args.WaitFor, args.Interval, func(c *function.Call) (succeeded bool, err error) {
			report, err = args.attempt(c, value.Truth(args.Extra.At("test")))
			return report.Result == state.Succeeded, err
		})
		return report, err
	})
	if !c.Test {
		return plan, nil
	}

	report, err := args.attempt(&c.Call, true)
	plan.Extra = report.Extra
	if args.TestURL.Set {
		plan.Comment += ". At test_url: " + report.Comment
	}
	return plan, err
}

// attempt makes one request, and judges its answer. With useTestURL, the real address is spared.
func (a stateArgs) attempt(c *function.Call, useTestURL bool) (state.Report, error) {
	kwargs := a.Extra.Copy().Set("text", value.True).Set("status", value.True).Set("test", value.Bool(useTestURL))
	if a.TestURL.Set {
		kwargs.Set("test_url", value.Str(a.TestURL.Value))
	}
	returned, err := c.Invoke("http.query", []value.Value{value.Str(a.Name)}, kwargs)
	if err != nil {
		return state.Report{}, err
	}

	answer, isDict := returned.(*value.Dict)
	if !isDict { // from a site's own module
		return state.Report{}, fmt.Errorf("http.query returned a %s, not a dictionary", returned.TypeName())
	}
	report := state.Report{Comment: "The answer is as expected", Extra: value.NewDict().Set("data", answer)}
	faults, err := a.faults(answer)
	if err != nil || len(faults) == 0 {
		return report, err
	}

	if answer.Has("error") {
		faults = append(faults, value.Text(answer.At("error")))
	}
	report.Result, report.Comment = state.Failed, strings.Join(faults, " ")
	return report, nil
}

// faults returns a sentence for each expectation that the answer does not meet.
func (a stateArgs) faults(answer *value.Dict) ([]string, error) {
	var faults []string

	matches, err := a.matches(answer.At("text"))
	if err != nil {
		return nil, fmt.Errorf("match: %w", err)
	}
	if !matches {
		faults = append(faults, fmt.Sprintf("The answer does not hold %q.", a.Match.Value))
	}

	status := value.Text(answer.At("status"))
	accepted, err := a.accepts(status)
	if err != nil {
		return nil, fmt.Errorf("status: %w", err)
	}
	if !accepted {
		faults = append(faults, fmt.Sprintf("The status is %s, not %s.", status, strings.Join(a.Status.Value, " or ")))
	}
	return faults, nil
}

// matches takes None for an answer that has no text.
func (a stateArgs) matches(body value.Value) (bool, error) {
	if !a.Match.Set {
		return true, nil
	}

	text, _ := body.(value.Str)
	if binary, ok := body.(value.Bytes); ok {
		text = value.Str(binary)
	}
	expression := a.Match.Value
	if a.MatchType == "string" {
		expression = pyre.Escape(expression)
	}

	found, err := search(expression, string(text))
	return found && !value.IsNone(body), err
}

func (a stateArgs) accepts(status string) (bool, error) {
	switch {
	case !a.Status.Set:
		return true, nil
	case a.StatusType == "pcre":
		return search(strings.Join(a.Status.Value, "|"), status)
	}
	return slices.Contains(a.Status.Value, status), nil
}

func search(expression, text string) (bool, error) {
	pattern, err := pyre.Compile(expression, 0)
	if err != nil {
		return false, err
	}
	match, err := pattern.Search(text)
	return match != nil, err
}
