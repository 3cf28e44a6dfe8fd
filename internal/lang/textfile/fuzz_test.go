package textfile

import (
	"encoding/binary"
	"testing"
	"unicode/utf16"
	"unicode/utf8"
)

func FuzzDecode(f *testing.F) {
	f.Add([]byte("\xef\xbb\xbfa: é\r\n"))
	f.Add([]byte("\xfe\xff\x00a\xd8\x3d\xde\x00"))
	f.Fuzz(func(t *testing.T, data []byte) {
		text, err := Decode(data)
		if err != nil {
			return
		}

		saved := []byte("\xfe\xff")
		for _, unit := range utf16.Encode([]rune(text)) {
			saved = binary.BigEndian.AppendUint16(saved, unit)
		}

		if again, err := Decode(saved); !utf8.ValidString(text) || err != nil || again != text {
			t.Fatalf("%q reads as %q, and saved as UTF-16 as %q: %v", data, text, again, err)
		}
	})
}
