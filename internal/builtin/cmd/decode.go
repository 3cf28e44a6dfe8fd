package cmd

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/encoding"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/charset"
)

// codecNamed returns the encoding in which to read output, or nil for an empty name.
func codecNamed(name string) (encoding.Encoding, error) {
	// A byte order mark is no part of the output, and output that is said to be ASCII often has some UTF-8.
	switch charset.Key(name) {
	case "":
		return nil, nil
	case "utf8", "ascii":
		name = "utf-8-sig"
	case "utf16le":
		name = "utf-16"
	}

	codec := charset.Lookup(name)
	if codec == nil {
		return nil, function.BadArgument("brine does not implement the output_encoding '%s'", name)
	}
	return codec, nil
}

func (r *runner) decode(output []byte) string {
	if r.codec != nil {
		output, _ = r.codec.NewDecoder().Bytes(output) // what it cannot read, it replaces
	} else if !utf8.Valid(output) {
		output = fromSystemEncoding(output)
	}

	text := strings.ToValidUTF8(string(output), "\uFFFD")
	if r.Rstrip {
		return strings.TrimRightFunc(text, unicode.IsSpace)
	}
	return text
}
