package trust

import (
	"slices"
	"strings"
	"testing"
	"time"
)

func FuzzJoinToken(f *testing.F) {
	f.Add(JoinToken{
		Addresses: []string{"a:4222"}, Pins: []string{strings.Repeat("ab", 32)}, Secret: "s", Expires: time.Unix(1, 0),
	}.String())
	f.Fuzz(func(t *testing.T, text string) {
		token, err := ParseJoinToken(text)
		if err != nil {
			return
		}
		if again, err := ParseJoinToken(token.String()); err != nil || len(token.Pins) == 0 ||
			!slices.Equal(again.Pins, token.Pins) {
			t.Fatalf("%q pins %q, and once written %q: %v", text, token.Pins, again.Pins, err)
		}
	})
}
