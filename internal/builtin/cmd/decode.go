package cmd

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/ianaindex"
	utf "golang.org/x/text/encoding/unicode"

	"github.com/brinemesh/brine/internal/function"
)

// codecNamed takes Python's common spellings of an encoding. It returns nil for an empty name.
func codecNamed(name string) (encoding.Encoding, error) {
	plain := strings.ToLower(strings.ReplaceAll(name, "_", "-"))
	switch strings.ReplaceAll(plain, "-", "") {
	case "":
		return nil, nil
	case "utf8", "utf8sig", "cp65001", "ascii":
		return utf.UTF8BOM, nil
	case "utf16", "utf16le":
		return utf.UTF16(utf.LittleEndian, utf.UseBOM), nil
	case "cp932":
		name = "shift_jis"
	}
	for _, spelling := range []string{name, plain, strings.ReplaceAll(plain, "-", ""), strings.Replace(plain, "cp", "windows-", 1)} {
		if codec, _ := ianaindex.IANA.Encoding(spelling); codec != nil {
			return codec, nil
		}
	}
	return nil, function.BadArgument("brine does not implement the output_encoding '%s'", name)
}

func (o *Options) decode(c *function.Call, output []byte) string {
	if o.codec != nil {
		output, _ = o.codec.NewDecoder().Bytes(output) // what it cannot read, it replaces
	} else if !utf8.Valid(output) {
		output = fromSystemEncoding(output)
	}
	text := strings.ToValidUTF8(string(output), "\uFFFD")
	if c.Bool("rstrip") {
		return strings.TrimRightFunc(text, unicode.IsSpace)
	}
	return text
}
