package event

import (
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/state"
)

var stateFunctions = []state.Function{
	{
		Name: "event.send", Plan: state.With(sent), OnWatch: state.With(sent), FollowsOverride: true,
		Doc: "Send an event.",
	},
	{
		Name: "event.fire_master", Plan: state.With(sent), OnWatch: state.With(sent), FollowsOverride: true,
		Doc: "Do the same as event.send.",
	},
	{
		Name: "event.wait", Plan: state.With(wait), OnWatch: state.With(sent), FollowsOverride: true,
		Doc: "Do as event.send, but only when a watched state changes.",
	},
}

type stateArgs struct {
	Name        string      `arg:"name" doc:"the event's tag"`
	Data        *value.Dict `arg:"data=None" doc:"the event's data"`
	ShowChanged bool        `arg:"show_changed=True" doc:"report the tag and the data as changes"`
	Extra       *value.Dict `arg:"**kwargs" doc:"go to the event.send function"`
}

func wait(*state.Call, stateArgs) (state.Plan, error) { return state.Unchanged(""), nil }

func sent(c *state.Call, a stateArgs) (state.Plan, error) {
	tag, data := value.Str(a.Name), value.None
	if a.Data != nil {
		data = a.Data
	}

	var changes *value.Dict
	if a.ShowChanged {
		changes = value.NewDict().Set("tag", tag).Set("data", data)
	}

	return state.Change("Event would have been fired", changes, func() (state.Report, error) {
		if _, err := c.Invoke("event.send", []value.Value{tag, data}, a.Extra); err != nil {
			return state.Report{}, err
		}
		return state.Done("Event fired", changes), nil
	}), nil
}
