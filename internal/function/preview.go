package function

import "github.com/brinemesh/brine/internal/lang/value"

// previewMark is the key that marks the data of an event that a preview sent.
const previewMark = "__test__"

// EventData returns the data for an event that the call sends. Within a state
// run under test=True it is marked, so that no reactor acts on what has not happened.
func (c *Call) EventData(data value.Value) value.Value {
	if c.Direct || !c.Env.Settings.Test {
		return data
	}

	fields, ok := data.(*value.Dict)
	if !ok {
		fields = value.NewDict().Set("data", data)
	}
	return fields.Copy().Set(previewMark, value.True)
}

// FromPreview reports whether an event's data has the mark of EventData.
func FromPreview(data value.Value) bool {
	fields, _ := data.(*value.Dict)
	// An agent wraps what it sends to the controllers.
	wrapped, _ := fields.At("data").(*value.Dict)
	return fields.At(previewMark) == value.True || wrapped.At(previewMark) == value.True
}
