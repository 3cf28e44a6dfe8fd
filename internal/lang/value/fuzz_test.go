package value

import (
	"bytes"
	"encoding/json"
	"reflect"
	"testing"
)

func FuzzDecodeJSON(f *testing.F) {
	f.Add([]byte(`{"b": [1, -2.5e3, 123456789012345678901234567890, null], "a": {"\ud83d\u0000": true}}`))
	f.Add([]byte(" [ {\"a\\\\\" :false,\r\n\t\"\xff\\\"\": [ ], \"\": {}} , 1E2 ]\n"))
	f.Fuzz(func(t *testing.T, data []byte) {
		v, err := DecodeJSON(data)
		if err != nil {
			return
		}

		first, err := EncodeJSON(v, JSONStyle{Strict: true})
		if err != nil {
			t.Fatalf("%s was read but cannot be written: %v", data, err)
		}

		var want, got any
		if json.Unmarshal(data, &want) == nil {
			err := json.Unmarshal(first, &got)
			if err != nil || !reflect.DeepEqual(got, want) {
				t.Fatalf("%s is read as %s, and by encoding/json as %v", data, first, want)
			}
		}

		again, err := DecodeJSON(first)
		second, _ := EncodeJSON(again, JSONStyle{Strict: true})
		if err != nil || !bytes.Equal(first, second) {
			t.Fatalf("%s is written as %s and then as %s: %v", data, first, second, err)
		}
	})
}
