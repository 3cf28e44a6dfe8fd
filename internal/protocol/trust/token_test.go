package trust

import (
	"reflect"
	"regexp"
	"testing"
	"time"
)

func TestAJoinTokenIsOneWordThatMustBeWhole(t *testing.T) {
	token := JoinToken{
		Addresses: []string{"[::1]:4222", "salt:1"}, Pins: []string{Fingerprint([]byte("a")), Fingerprint([]byte("b"))},
		Secret: "secret", Expires: time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC),
	}

	text := token.String()
	if back, err := ParseJoinToken(text + "\r\n"); err != nil || !reflect.DeepEqual(back, token) ||
		!regexp.MustCompile(`^[\w.-]+$`).MatchString(text) {
		t.Errorf("%s came back as %+v, %v", text, back, err)
	}

	for end := range len(text) {
		if _, err := ParseJoinToken(text[:end]); err == nil {
			t.Errorf("its first %d bytes were taken for a token", end)
		}
	}

	token.Pins = nil
	if _, err := ParseJoinToken(token.String()); err == nil {
		t.Error("a token that pins no CA was taken")
	}
}
