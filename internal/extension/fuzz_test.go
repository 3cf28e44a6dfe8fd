package extension

import (
	"bytes"
	"testing"
)

func FuzzLine(f *testing.F) {
	f.Add([]byte(`{"id": 1, "result": [{"$bytes": "/w=="}, {"$float": "nan"}, {"$pairs": [[1, 2], [[3], {}]]}]}`))
	f.Fuzz(func(t *testing.T, line []byte) {
		message, err := decodeLine(line)
		if err != nil {
			return
		}
		first, err := encodeLine(message)
		if err != nil || bytes.Count(first, []byte("\n")) != 1 {
			t.Fatalf("%s was read, and is written as %q: %v", line, first, err)
		}
	})
}
