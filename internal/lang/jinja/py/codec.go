package py

import (
	"encoding/binary"
	"encoding/hex"
	"sync"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/brinemesh/brine/internal/lang/charset"
	"github.com/brinemesh/brine/internal/lang/value"
)

var bytesMethods = sync.OnceValue(func() Funcs {
	return Funcs{
		"decode": Def("self encoding? errors?", decode),
		"hex":    Def("self", func(c *Call) Value { return value.Str(hex.EncodeToString([]byte(c.Str(0)))) }),
	}
})

// codec returns argument 1 as "utf8", "utf16le", "ascii" or "latin1".
func codec(c *Call) string {
	name := charset.Key(c.StrOr(1, "utf8"))
	switch name {
	case "utf8", "utf16le", "ascii", "latin1":
		return name
	}

	c.Fail("supports only the encodings utf-8, utf-16-le, ascii and latin-1")
	return ""
}

// onCodecError applies argument 2, errors, to a character that the encoding lacks. It returns what stands in for it.
func onCodecError(c *Call, replacement string) string {
	switch c.StrOr(2, "strict") {
	case "ignore":
		return ""
	case "replace":
		return replacement
	}

	c.Fail("met a character that does not fit the encoding")
	return ""
}

// encode is Python's str.encode.
func encode(c *Call) Value {
	name := codec(c)
	if name == "utf8" {
		return value.Bytes(c.Str(0))
	}

	var out []byte
	for _, r := range c.Str(0) {
		switch {
		case name == "utf16le":
			for _, unit := range utf16.AppendRune(nil, r) {
				out = binary.LittleEndian.AppendUint16(out, unit)
			}
		case r < utf8.RuneSelf || name == "latin1" && r <= 0xff:
			out = append(out, byte(r))
		default:
			out = append(out, onCodecError(c, "?")...)
		}
	}

	CheckBytes(1, len(out))
	return value.Bytes(out)
}

// decode is Python's bytes.decode.
func decode(c *Call) Value {
	name, data := codec(c), c.Str(0)

	// UTF-16 is gathered first and decoded at the end, since one character may take two units.
	var units []uint16
	var out Builder
	for data != "" {
		r, size := utf8.DecodeRuneInString(data)
		switch {
		case name == "utf16le" && len(data) > 1:
			size = 2
			units = append(units, uint16(data[0])|uint16(data[1])<<8)
		case name == "latin1":
			out.Add(string(rune(data[0])))
			size = 1
		case name == "utf16le" || r >= utf8.RuneSelf && (name == "ascii" || size == 1):
			// An odd last byte, or one that is not ASCII or not UTF-8.
			out.Add(onCodecError(c, "\ufffd"))
			size = 1
		default:
			out.Add(data[:size])
		}
		data = data[size:]
	}

	return value.Str(string(utf16.Decode(units)) + out.String())
}
