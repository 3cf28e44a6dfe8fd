// Package textfile turns the bytes of a file that a person wrote into text.
// Settings, grains, SLS and pillar files all go through it.
package textfile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// Decode returns data as UTF-8 without a byte order mark. It reads UTF-8, and
// UTF-16 that starts with a mark. Line ends stay as they are. An error names
// the line, and never quotes the text.
func Decode(data []byte) (string, error) {
	switch {
	case bytes.HasPrefix(data, []byte("\xff\xfe\x00\x00")), bytes.HasPrefix(data, []byte("\x00\x00\xfe\xff")):
		return "", errors.New("the file is in UTF-32; save it as UTF-8")
	case bytes.HasPrefix(data, []byte("\xff\xfe")):
		return decodeUTF16(data[2:], binary.LittleEndian)
	case bytes.HasPrefix(data, []byte("\xfe\xff")):
		return decodeUTF16(data[2:], binary.BigEndian)
	}
	text := strings.TrimPrefix(string(data), "\ufeff")
	if utf8.ValidString(text) {
		return text, nil
	}
	valid := 0
	for {
		r, size := utf8.DecodeRuneInString(text[valid:])
		if r == utf8.RuneError && size <= 1 {
			return "", invalid("UTF-8", text[:valid])
		}
		valid += size
	}
}

func decodeUTF16(data []byte, order binary.ByteOrder) (string, error) {
	var text strings.Builder
	for ; len(data) >= 2; data = data[2:] {
		r := rune(order.Uint16(data))
		if utf16.IsSurrogate(r) {
			if len(data) < 4 {
				break
			}
			if r = utf16.DecodeRune(r, rune(order.Uint16(data[2:]))); r == utf8.RuneError {
				break
			}
			data = data[2:]
		}
		text.WriteRune(r)
	}
	if len(data) > 0 {
		return "", invalid("UTF-16", text.String())
	}
	return text.String(), nil
}

func invalid(encoding, before string) error {
	return fmt.Errorf("line %d is not valid %s; save the file as UTF-8", 1+strings.Count(before, "\n"), encoding)
}
