package event

import (
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/state"
)

const params = "name:str, data:dict=None, show_changed:bool=True, **kwargs(go to the event.send function)"

var stateFunctions = []state.Function{
	{Name: "event.send", Params: params, OldPlan: sendState, OldOnWatch: sendState, Doc: "Send an event whose tag is name."},
	{Name: "event.fire_master", Params: params, OldPlan: sendState, OldOnWatch: sendState, Doc: "Do the same as event.send."},
	{Name: "event.wait", Params: params, OldPlan: wait, OldOnWatch: sendState, Doc: "Do as event.send, but only when a watched state changes."},
}

func wait(*state.Call) (state.Plan, error) { return state.Unchanged(""), nil }

func sendState(c *state.Call) (state.Plan, error) {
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
