// Package charset is the one table of text encodings, under the names that Python's codecs have.
package charset

import (
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/ianaindex"
	"golang.org/x/text/encoding/japanese"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
)

// Key returns one spelling for all the names of an encoding, such as utf8, utf8sig, utf16le, ascii, latin1 or cp1252.
func Key(name string) string {
	spellings := strings.NewReplacer("-", "", "_", "", " ", "", "ibm code page", "cp", "windows", "cp")
	key := spellings.Replace(strings.ToLower(name))

	switch key {
	case "cp65001":
		return "utf8"
	case "usascii":
		return "ascii"
	case "latin", "iso88591":
		return "latin1"
	case "sjis", "cp932":
		return "shiftjis"
	}
	return key
}

// Lookup returns the encoding of a name, or nil if there is none.
//
// UTF-8 is encoding.Nop, since Go's text is in it already. An encoding with one byte for each character is a
// *charmap.Charmap. ASCII shares that of Latin-1, so whoever encodes to it must keep to the lower half.
func Lookup(name string) encoding.Encoding {
	key := Key(name)
	switch key {
	case "utf8":
		return encoding.Nop
	case "utf8sig":
		return unicode.UTF8BOM
	case "utf16":
		return unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)
	case "utf16le":
		return unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	case "utf16be":
		return unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	case "utf32":
		return utf32.UTF32(utf32.LittleEndian, utf32.UseBOM)
	case "utf32le":
		return utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM)
	case "utf32be":
		return utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM)
	case "latin1", "ascii":
		return charmap.ISO8859_1
	case "shiftjis":
		return japanese.ShiftJIS
	}

	// The code pages are known by the library's names for them, such as "IBM Code Page 850".
	for _, candidate := range charmap.All {
		if table, ok := candidate.(*charmap.Charmap); ok && Key(table.String()) == key {
			return table
		}
	}

	// IANA's names and aliases cover the rest, such as euc-kr and latin2.
	for _, spelling := range []string{name, strings.ReplaceAll(name, "_", "-"), key} {
		if found, _ := ianaindex.IANA.Encoding(spelling); found != nil {
			return found
		}
	}
	return nil
}
