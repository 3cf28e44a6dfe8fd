// Package event holds the states that send events.
package event

import (
	"github.com/brinemesh/brine/internal/state"
	"github.com/brinemesh/brine/internal/value"
)

const params = "name:str, data:dict=None, show_changed:bool=True, **kwargs(go to the event.send function)"

// Functions lists the event states.
var Functions = []state.Function{
	{Name: "event.send", Params: params, Plan: send, OnWatch: send, Doc: "Send an event whose tag is name."},
	{Name: "event.fire_master", Params: params, Plan: send, OnWatch: send, Doc: "Do the same as event.send."},
	{Name: "event.wait", Params: params, Plan: wait, OnWatch: send, Doc: "Do as event.send, but only when a watched state changes."},
}

func wait(*state.Call) (state.Plan, error) { return state.Unchanged(""), nil }

func send(c *state.Call) (state.Plan, error) {
	var changes *value.Dict
	if c.Bool("show_changed") {
		changes = value.NewDict().Set("tag", c.Value("name")).Set("data", c.Value("data"))
	}
	return state.Change("Event would have been fired", changes, func() (state.Report, error) {
		if _, err := c.Invoke("event.send", []value.Value{c.Value("name"), c.Value("data")}, c.Extra); err != nil {
			return state.Report{}, err
		}
		return state.Done("Event fired", changes), nil
	}), nil
}
