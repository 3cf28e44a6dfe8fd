package charset

import "testing"

func TestLookupTakesPythonsSpellings(t *testing.T) {
	for _, test := range []struct{ name, raw, want string }{
		{"UTF-8", "é", "é"},
		{"utf_8_sig", "\xef\xbb\xbfé", "é"},
		{"utf_16", "\xff\xfe\xe9\x00", "é"},
		{"utf-16-be", "\x00\xe9", "é"},
		{"ISO-8859-1", "\xe9", "é"},
		{"windows-1252", "\x80", "€"},
		{"cp850", "\x82", "é"},
		{"latin2", "\xb1", "ą"},
		{"cp932", "\x82\xa0", "あ"},
		{"euc_kr", "\xb0\xa1", "가"},
	} {
		found := Lookup(test.name)
		if found == nil {
			t.Errorf("%s is unknown", test.name)
			continue
		}
		if text, err := found.NewDecoder().String(test.raw); text != test.want {
			t.Errorf("%s gives %q, %v", test.name, text, err)
		}
	}

	for _, name := range []string{"", "rot13"} {
		if Lookup(name) != nil {
			t.Errorf("%q was taken for an encoding", name)
		}
	}
}
