// Package http makes HTTP requests.
package http

import (
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/module"
	"github.com/brinemesh/brine/internal/sls/state"
)

// Module declares the http module.
var Module = module.Module{
	Name:      "http",
	OnProxy:   true,
	Functions: functions,
	States:    states,
	StatesUse: "http",
}

var functions = []function.Function{
	{
		Name: "http.query", Run: function.With(query),
		Doc: "Make a request, and return the answer's body.\n\nA request that fails gives error instead.",
	},
	{
		Name: "http.wait_for_successful_query", Run: function.With(waitForSuccess), Relays: true,
		Doc: "Repeat http.query until it gives no error or wait_for seconds have passed, and return the last result.",
	},
}

var states = []state.Function{
	{
		Name: "http.query", Plan: state.With(planQuery), Relays: true, FollowsOverride: true,
		Doc: "Make a request, and succeed if the answer holds the text match and has the status.",
	},
	{
		Name: "http.wait_for_successful_query", Relays: true, FollowsOverride: true,
		Plan: state.With(planQuery, function.Default("wait_for", value.Int(300)),
			function.Positional("name", "wait_for", "match", "match_type", "status", "status_type", "request_interval")),
		Doc: "Repeat the state http.query until it succeeds or wait_for seconds have passed.",
	},
}
