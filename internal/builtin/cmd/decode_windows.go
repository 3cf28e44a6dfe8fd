package cmd

import (
	"bytes"
	"unicode/utf16"

	"golang.org/x/sys/windows"
	"golang.org/x/text/encoding/unicode"
)

// fromSystemEncoding reads output that is not UTF-8: as UTF-16 if it has that mark,
// and else in the code page of consoles.
func fromSystemEncoding(output []byte) []byte {
	if bytes.HasPrefix(output, []byte{0xff, 0xfe}) {
		text, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewDecoder().Bytes(output)
		return text
	}

	const oemCodePage = 1
	units := make([]uint16, len(output))
	size := int32(len(output))
	n, err := windows.MultiByteToWideChar(oemCodePage, 0, &output[0], size, &units[0], size)
	if err != nil {
		return output
	}
	return []byte(string(utf16.Decode(units[:n])))
}
