package file

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	utf "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/textfile"
)

type encodingArgs struct {
	Encoding       string `arg:"encoding=None" doc:"the encoding in which the file is written, such as utf-16 or latin-1"`
	EncodingErrors string `arg:"encoding_errors=strict" doc:"what becomes of a character that it lacks: strict fails; or ignore, replace or xmlcharrefreplace"`
}

// encode converts content, which is UTF-8 or has a byte order mark. Without an encoding, it stays as it is.
func (a encodingArgs) encode(content string) (string, error) {
	name := a.Encoding
	codec, err := findCodec(name)
	if err != nil {
		return "", err
	}
	if name == "" || slices.Contains(codecsOfMark[textfile.MarkOf(content)], codecKey(name)) {
		return content, nil
	}

	content, _, err = textfile.Open(content)
	switch {
	case err != nil || codec == encoding.Nop:
		return content, err
	case !utf8.ValidString(content):
		return "", fmt.Errorf("the content is not UTF-8 text, so it cannot be converted to %s", name)
	}

	table, isSingleByte := codec.(*charmap.Charmap)
	if !isSingleByte {
		return codec.NewEncoder().String(content)
	}
	return encodeSingleBytes(table, content, name, a.EncodingErrors)
}

// decode prepares the bytes of a source for a template engine, and for encode.
// A source that is not UTF-8 text, and has no byte order mark, must be in the
// encoding that the argument encoding names, and is converted from it.
func (a encodingArgs) decode(data string) (string, error) {
	name := a.Encoding
	codec, err := findCodec(name)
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
		return "", fmt.Errorf("the content is neither UTF-8 nor %s", name)
	}
	return decoded, nil
}

// codecsOfMark lists the encodings that content with a byte order mark is in already.
var codecsOfMark = map[textfile.Mark][]string{
	textfile.UTF8:    {"utf8", "utf8sig"},
	textfile.UTF16LE: {"utf16", "utf16le"},
	textfile.UTF16BE: {"utf16", "utf16be"},
}

// codecKey evens out the spellings of an encoding's name.
func codecKey(name string) string {
	if name == "" {
		return ""
	}
	spellings := strings.NewReplacer("-", "", "_", "", " ", "", "ibm code page", "cp", "windows", "cp")
	return spellings.Replace(strings.ToLower(name))
}

func isASCII(name string) bool { return codecKey(name) == "ascii" || codecKey(name) == "usascii" }

func findCodec(name string) (encoding.Encoding, error) {
	key := codecKey(name)
	switch key {
	case "", "utf8":
		return encoding.Nop, nil
	case "utf8sig":
		return utf.UTF8BOM, nil
	case "utf16":
		return utf.UTF16(utf.LittleEndian, utf.UseBOM), nil
	case "utf16le":
		return utf.UTF16(utf.LittleEndian, utf.IgnoreBOM), nil
	case "utf16be":
		return utf.UTF16(utf.BigEndian, utf.IgnoreBOM), nil
	case "utf32":
		return utf32.UTF32(utf32.LittleEndian, utf32.UseBOM), nil
	case "utf32le":
		return utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM), nil
	case "utf32be":
		return utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM), nil
	case "latin1", "latin", "ascii", "usascii":
		return charmap.ISO8859_1, nil
	}

	for _, candidate := range charmap.All {
		if table, ok := candidate.(*charmap.Charmap); ok && codecKey(table.String()) == key {
			return table, nil
		}
	}
	return nil, function.BadArgument("brine does not implement the encoding '%s'", name)
}

// encodeSingleBytes treats a character that the encoding lacks as Python's error handler of the name onError does.
func encodeSingleBytes(table *charmap.Charmap, content, name, onError string) (string, error) {
	onlyASCII := isASCII(name)
	var out strings.Builder
	for _, r := range content {
		b, ok := table.EncodeRune(r)
		switch {
		case ok && (r <= unicode.MaxASCII || !onlyASCII):
			out.WriteByte(b)
		case onError == "ignore":
		case onError == "replace":
			out.WriteByte('?')
		case onError == "xmlcharrefreplace":
			fmt.Fprintf(&out, "&#%d;", r)
		default:
			return "", fmt.Errorf("the content has a character that %s lacks: "+
				"set encoding_errors to ignore, replace or xmlcharrefreplace", name)
		}
	}
	return out.String(), nil
}
