package extension

import (
	"math"
	"testing"

	"github.com/brinemesh/brine/internal/lang/value"
)

// awkward returns what JSON alone would spoil.
func awkward() *value.Dict {
	keyed := value.NewDict()
	_ = keyed.Put(value.Int(1), value.Bytes("\x00\xff"))
	_ = keyed.Put(value.Tuple{value.Str("a"), value.None}, value.Float(math.Inf(-1)))
	return value.NewDict().Set("z", keyed).Set("a", value.NewDict().Set(bytesTag, value.Str("text"))).
		Set("m", value.NewList(value.Float(1), value.Float(math.NaN()), value.Str("line\nend \u2028 😀")))
}

func TestValuesSurviveTheWire(t *testing.T) {
	line, err := encodeLine(awkward())
	if err != nil {
		t.Fatal(err)
	}
	if got, err := decodeLine(line); err != nil || value.Repr(got) != value.Repr(awkward()) {
		t.Errorf("%s came back as %s, %v", line, value.Repr(got), err)
	}

	for _, bad := range []string{`[]`, `{"a": {"$bytes": "?"}}`, `{"a": {"$pairs": [1]}}`, `{"a": {"$pairs": [[{}, 1]]}}`, `{"a": {"$float": "x"}}`, `{} {}`} {
		if _, err := decodeLine([]byte(bad)); err == nil {
			t.Errorf("%s was taken", bad)
		}
	}
}
