package file

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/encoding"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/charset"
	"github.com/brinemesh/brine/internal/lang/textfile"
)

type encodingArgs struct {
	Encoding       string `arg:"encoding=None" doc:"the encoding in which the file is written, such as utf-16 or latin-1"`
	EncodingErrors string `arg:"encoding_errors=strict" doc:"what becomes of a character that it lacks: strict fails; or ignore, replace or xmlcharrefreplace"`
}

// encode converts content, which is UTF-8 or has a byte order mark. Without an encoding, it stays as it is.
func (a encodingArgs) encode(content string) (string, error) {
	if a.Encoding == "" {
		return content, nil
	}
	codec, err := a.codec()
	if err != nil {
		return "", err
	}
	if slices.Contains(codecsOfMark[textfile.MarkOf(content)], charset.Key(a.Encoding)) {
		return content, nil
	}

	content, _, err = textfile.Open(content)
	switch {
	case err != nil || codec == encoding.Nop:
		return content, err
	case !utf8.ValidString(content):
		return "", fmt.Errorf("the content is not UTF-8 text, so it cannot be converted to %s", a.Encoding)
	}

	content, err = a.replaceUnencodable(codec, content)
	if err != nil {
		return "", err
	}
	return codec.NewEncoder().String(content)
}

// decode prepares the bytes of a source for a template engine, and for encode.
// A source that is not UTF-8 text, and has no byte order mark, must be in the
// encoding that the argument encoding names, and is converted from it.
func (a encodingArgs) decode(data string) (string, error) {
	codec, err := a.codec()
	if err != nil || codec == encoding.Nop {
		return data, err
	}

	isMarked := textfile.MarkOf(data) != "" && !strings.HasPrefix(data, "\xff\xfe\x00\x00") // that is UTF-32's mark
	if isMarked || utf8.ValidString(data) && !strings.Contains(data, "\x00") {
		return data, nil
	}

	// A decoder replaces what it cannot read, which shows on the way back.
	decoded, decodeErr := codec.NewDecoder().String(data)
	again, encodeErr := codec.NewEncoder().String(decoded)
	if errors.Join(decodeErr, encodeErr) != nil || again != data {
		return "", fmt.Errorf("the content is neither UTF-8 nor %s", a.Encoding)
	}
	return decoded, nil
}

// codecsOfMark lists the encodings that content with a byte order mark is in already.
var codecsOfMark = map[textfile.Mark][]string{
	textfile.UTF8:    {"utf8", "utf8sig"},
	textfile.UTF16LE: {"utf16", "utf16le"},
	textfile.UTF16BE: {"utf16", "utf16be"},
}

// codec returns encoding.Nop for UTF-8, and if no encoding is given.
func (a encodingArgs) codec() (encoding.Encoding, error) {
	if a.Encoding == "" {
		return encoding.Nop, nil
	}

	codec := charset.Lookup(a.Encoding)
	if codec == nil {
		return nil, function.BadArgument("brine does not implement the encoding '%s'", a.Encoding)
	}
	return codec, nil
}

// replaceUnencodable treats the characters that the encoding lacks as Python's error handler in encoding_errors does.
func (a encodingArgs) replaceUnencodable(codec encoding.Encoding, content string) (string, error) {
	// ASCII shares the table of Latin-1, so its encoder accepts too much.
	onlyASCII := charset.Key(a.Encoding) == "ascii"
	encodable := map[rune]bool{}
	canEncode := func(r rune) bool {
		if _, tried := encodable[r]; !tried {
			_, err := codec.NewEncoder().String(string(r))
			encodable[r] = err == nil && (r <= unicode.MaxASCII || !onlyASCII)
		}
		return encodable[r]
	}

	var out strings.Builder
	for _, r := range content {
		switch {
		case canEncode(r):
			out.WriteRune(r)
		case a.EncodingErrors == "ignore":
		case a.EncodingErrors == "replace":
			out.WriteByte('?')
		case a.EncodingErrors == "xmlcharrefreplace":
			fmt.Fprintf(&out, "&#%d;", r)
		default:
			return "", fmt.Errorf("the content has a character that %s lacks: "+
				"set encoding_errors to ignore, replace or xmlcharrefreplace", a.Encoding)
		}
	}
	return out.String(), nil
}
