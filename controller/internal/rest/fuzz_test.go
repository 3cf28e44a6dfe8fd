package rest

import (
	"testing"

	"github.com/brinemesh/brine/internal/lang/value"
)

func FuzzForm(f *testing.F) {
	f.Add("client=local&tgt=%2A&arg=%5B1%2C+a%5D&arg=b%3D2&kwarg=%7Ba%3A+1%7D&kwarg=x&empty=")
	f.Fuzz(func(t *testing.T, text string) {
		form, err := parseForm(text)
		if err != nil {
			return
		}
		if _, isList := value.Sequence(form.At("arg")); form.Has("arg") && !isList {
			t.Fatalf("in %q, arg is %s", text, value.Repr(form.At("arg")))
		}
	})
}
