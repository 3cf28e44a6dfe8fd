package jobs

import (
	"encoding/json"

	"github.com/brinemesh/brine/internal/lang/value"
)

// Value is an argument, a return or an event's data, in CBOR, with its maps in
// order. The empty Value is None. It is read and written as JSON.
type Value []byte

// ValueOf converts anything that encoding/json can write.
func ValueOf(v any) (Value, error) {
	text, err := json.Marshal(v)
	if err != nil {
		return nil, err
	}

	var converted Value
	err = converted.UnmarshalJSON(text)
	return converted, err
}

// Text returns a text as a Value.
func Text(text string) Value {
	encoded, _ := value.EncodeCBOR(value.Str(text)) // only containers can fail
	return encoded
}

// Decode stores the value in what into points at, as encoding/json would.
func (v Value) Decode(into any) error {
	text, err := v.MarshalJSON()
	if err != nil {
		return err
	}
	return json.Unmarshal(text, into)
}

// String returns a text as it is, and anything else as Python would print it.
func (v Value) String() string { return value.Text(value.Readable(v)) }

// MarshalJSON implements json.Marshaler.
func (v Value) MarshalJSON() ([]byte, error) {
	return value.EncodeJSON(value.Readable(v), value.JSONStyle{Compact: true, Strict: true})
}

// UnmarshalJSON implements json.Unmarshaler.
func (v *Value) UnmarshalJSON(text []byte) error {
	decoded, err := value.DecodeJSON(text)
	if err == nil {
		*v, err = value.EncodeCBOR(decoded)
	}
	return err
}

// outputText reads live output, which is bytes where a chunk splits a character.
func outputText(v Value) string {
	decoded := value.Readable(v)
	if raw, ok := decoded.(value.Bytes); ok {
		return string(raw)
	}
	return value.Text(decoded)
}
