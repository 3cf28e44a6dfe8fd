package value

import (
	"slices"
	"testing"
)

func TestOneValueOrAList(t *testing.T) {
	for _, test := range []struct {
		given         Value
		texts, commas []string
	}{
		{None, nil, nil},
		{Str(""), []string{""}, nil},
		{Int(0), []string{"0"}, []string{"0"}},
		{Str("a, b,,"), []string{"a, b,,"}, []string{"a", "b"}},
		{NewList(Str("a,b"), Int(1)), []string{"a,b", "1"}, []string{"a,b", "1"}},
		{Tuple{Str("a")}, []string{"a"}, []string{"a"}},
	} {
		texts, commas := Texts(test.given), CommaTexts(test.given)
		if !slices.Equal(texts, test.texts) || !slices.Equal(commas, test.commas) {
			t.Errorf("%s gave %q and %q", Repr(test.given), texts, commas)
		}
	}
}
