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
		"\ufffd\nb\ncaf\xe9\n":               "line 3 is not valid UTF-8",
		"\xff\xfe\n\x00a":                    "not valid UTF-16",
		"\xff\xfe\x3e\xd8a\x00":              "not valid UTF-16",
		"\x00\x00\xfe\xff\x00\x00\x00a":      "line 1 is not valid UTF-8",
		"\xef\xbb\xbfa\ncaf\xe9":             "line 2 is not valid UTF-8",
		strings.Repeat("é\n", 5000) + "\xc3": "line 5001 is not valid UTF-8",
	} {
		if _, err := Decode([]byte(data)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Decode(%q): %v; want %q", data, err, want)
		}
	}
}

func TestSaveGivesBackWhatWasOpened(t *testing.T) {
	for data, want := range map[string]string{
		"caf\xe9\r\n":               "caf\xe9\r\n",
		"\xef\xbb\xbf":              "",
		"\xef\xbb\xbfcaf\xe9":       "caf\xe9",
		"\xff\xfe":                  "",
		"\xff\xfe\xfd\xff":          "\ufffd",
		"\xfe\xff\x00a\x00\r\x00\n": "a\r\n",
	} {
		text, mark, err := Open(data)
		if text != want || err != nil {
			t.Errorf("Open(%q) = %q, %v; want %q", data, text, err, want)
		}
		if saved, err := mark.Save(text); saved != data || err != nil {
			t.Errorf("%q is saved as %q, %v", data, saved, err)
		}
	}

	if saved, err := UTF16LE.Save("caf\xe9"); err == nil {
		t.Errorf("a stray byte was saved in UTF-16 as %q", saved)
	}
}
