// Package test holds states that only report, for trying out requisites.
package test

import "github.com/brinemesh/brine/internal/state"

// Functions lists the test states.
var Functions = []state.Function{
	{
		Name: "test.nop", Params: "name, **kwargs", Doc: "Do nothing, and succeed.",
		Plan: func(*state.Call) (state.Plan, error) { return state.Unchanged("Success!"), nil },
	},
}
