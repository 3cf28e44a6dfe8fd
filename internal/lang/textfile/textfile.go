// Package textfile turns the bytes of a file into text, and back.
//
// A file is UTF-8 unless its byte order mark says UTF-16. Nothing is guessed,
// line ends stay as they are, and no error quotes the text.
package textfile

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Mark is the byte order mark that a file starts with. It is empty if there is none.
type Mark string

// The marks that a file may have.
const (
	UTF8    Mark = "\xef\xbb\xbf"
	UTF16LE Mark = "\xff\xfe"
	UTF16BE Mark = "\xfe\xff"
)

// Decode returns the text of a settings, state or pillar file. It fails for bytes that are not text.
func Decode(data []byte) (string, error) {
	text, _, err := Open(string(data))
	if err != nil {
		return "", err
	}

	_, valid, err := transform.String(encoding.UTF8Validator, text)
	if err != nil {
		line := 1 + strings.Count(text[:valid], "\n")
		return "", fmt.Errorf("line %d is not valid UTF-8; save the file as UTF-8", line)
	}
	return text, nil
}

// Open returns the text of a file that will be written again, and the mark
// whose Save gives the same bytes back. Stray bytes in UTF-8 stay in the text.
func Open(data string) (string, Mark, error) {
	mark := MarkOf(data)
	if mark == "" {
		return data, "", nil
	}

	text, _, err := transform.String(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return "", "", err
	}

	// The library puts U+FFFD in the place of damaged UTF-16, and reports nothing.
	if saved, _ := mark.Save(text); saved != data {
		return "", "", errors.New("the file is not valid UTF-16; save it as UTF-8")
	}
	return text, mark, nil
}

// NewReader streams the text of a file that is only searched. Damaged UTF-16 reads as U+FFFD.
func NewReader(file io.Reader) io.Reader {
	return transform.NewReader(file, unicode.BOMOverride(transform.Nop))
}

// MarkOf returns the mark that data starts with.
func MarkOf(data string) Mark {
	for _, mark := range []Mark{UTF8, UTF16LE, UTF16BE} {
		if strings.HasPrefix(data, string(mark)) {
			return mark
		}
	}
	return ""
}

// IsUTF16 reports whether the text behind the mark is in UTF-16.
func (m Mark) IsUTF16() bool { return m == UTF16LE || m == UTF16BE }

// Save returns the bytes of a file that has this mark and holds text.
func (m Mark) Save(text string) (string, error) {
	if !m.IsUTF16() {
		return string(m) + text, nil
	}

	order := unicode.LittleEndian
	if m == UTF16BE {
		order = unicode.BigEndian
	}

	// Without the validator, the encoder would quietly replace stray bytes.
	encoder := transform.Chain(encoding.UTF8Validator, unicode.UTF16(order, unicode.IgnoreBOM).NewEncoder())
	data, _, err := transform.String(encoder, text)
	if err != nil {
		return "", errors.New("the file is in UTF-16, which cannot hold bytes that are not text")
	}
	return string(m) + data, nil
}
