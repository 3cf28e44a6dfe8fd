package file

import (
	"fmt"
	"strings"
	"unicode"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	utf "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"

	"github.com/brinemesh/brine/internal/module"
)

// Encode returns content in the encoding that the arguments encoding and encoding_errors ask for.
func Encode(c *module.Call, content string) (string, error) {
	name := codecKey(text(c, "encoding"))
	if wide, ok := map[string]encoding.Encoding{
		"": encoding.Nop, "utf8": encoding.Nop, "utf8sig": utf.UTF8BOM,
		"utf16": utf.UTF16(utf.LittleEndian, utf.UseBOM), "utf16le": utf.UTF16(utf.LittleEndian, utf.IgnoreBOM), "utf16be": utf.UTF16(utf.BigEndian, utf.IgnoreBOM),
		"utf32": utf32.UTF32(utf32.LittleEndian, utf32.UseBOM), "utf32le": utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM), "utf32be": utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM),
	}[name]; ok {
		return wide.NewEncoder().String(content)
	}
	encodeRune := singleByteCodec(name)
	if encodeRune == nil {
		return "", module.BadArgument("brine does not implement the encoding '%s'", text(c, "encoding"))
	}
	var out strings.Builder
	for _, r := range content {
		switch b, ok := encodeRune(r); {
		case ok:
			out.WriteByte(b)
		case text(c, "encoding_errors") == "ignore":
		case text(c, "encoding_errors") == "replace":
			out.WriteByte('?')
		case text(c, "encoding_errors") == "xmlcharrefreplace":
			fmt.Fprintf(&out, "&#%d;", r)
		default:
			return "", fmt.Errorf("the content has a character that %s lacks: set encoding_errors to ignore, replace or xmlcharrefreplace", text(c, "encoding"))
		}
	}
	return out.String(), nil
}

// codecKey evens out the spellings of an encoding's name.
func codecKey(name string) string {
	if name == "" {
		return ""
	}
	return strings.NewReplacer("-", "", "_", "", " ", "", "ibm code page", "cp", "windows", "cp").Replace(strings.ToLower(name))
}

func singleByteCodec(key string) func(rune) (byte, bool) {
	switch key {
	case "ascii", "usascii":
		return func(r rune) (byte, bool) { return byte(r), r <= unicode.MaxASCII }
	case "latin1", "latin":
		return charmap.ISO8859_1.EncodeRune
	}
	for _, candidate := range charmap.All {
		if table, ok := candidate.(*charmap.Charmap); ok && codecKey(table.String()) == key {
			return table.EncodeRune
		}
	}
	return nil
}
