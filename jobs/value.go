package jobs

import wire "github.com/brinemesh/brine/internal/protocol/jobs"

// Value is an argument, a return or an event's data. It holds CBOR, whose maps keep their order, and is read and
// written as JSON. The empty Value is None.
type Value []byte

// ValueOf converts anything that encoding/json can write.
func ValueOf(v any) (Value, error) {
	converted, err := wire.ValueOf(v)
	return Value(converted), err
}

// Text returns a text as a Value.
func Text(text string) Value { return Value(wire.Text(text)) }

// Decode stores the value in what into points at, as encoding/json would.
func (v Value) Decode(into any) error { return wire.Value(v).Decode(into) }

// String returns a text as it is, and anything else as Python would print it.
func (v Value) String() string { return wire.Value(v).String() }

// MarshalJSON implements json.Marshaler.
func (v Value) MarshalJSON() ([]byte, error) { return wire.Value(v).MarshalJSON() }

// UnmarshalJSON implements json.Unmarshaler.
func (v *Value) UnmarshalJSON(text []byte) error { return (*wire.Value)(v).UnmarshalJSON(text) }
