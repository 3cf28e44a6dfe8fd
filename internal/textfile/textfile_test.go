package textfile

import (
	"strings"
	"testing"
)

func TestDecode(t *testing.T) {
	for data, want := range map[string]string{
		"":                                 "",
		"é\r\n\ufffd":                      "é\r\n\ufffd",
		"\xef\xbb\xbfa":                    "a",
		"\xff\xfea\x00\x3e\xd8\xc2\xdd":    "a🧂",
		"\xfe\xff\x00a\x00\n\x00\xe9\x00b": "a\néb",
	} {
		if got, err := Decode([]byte(data)); got != want || err != nil {
			t.Errorf("Decode(%q) = %q, %v; want %q", data, got, err, want)
		}
	}
}

func TestDecodeNamesTheFault(t *testing.T) {
	for data, want := range map[string]string{
		"\ufffd\nb\ncaf\xe9\n":          "line 3 is not valid UTF-8",
		"\xff\xfe\n\x00a":               "line 2 is not valid UTF-16",
		"\xff\xfe\x3e\xd8a\x00":         "line 1 is not valid UTF-16",
		"\xff\xfe\x00\x00a\x00\x00\x00": "UTF-32",
	} {
		if _, err := Decode([]byte(data)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Decode(%q): %v; want %q", data, err, want)
		}
	}
}
