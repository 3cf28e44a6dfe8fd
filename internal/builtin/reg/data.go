package reg

import (
	"encoding/binary"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
)

// The types of data that can be written.
const (
	typeText       = 1
	typeExpandable = 2
	typeBinary     = 3
	typeDword      = 4
	typeTexts      = 7
	typeQword      = 11
)

// typeNames is indexed by the number of a type. It has gaps.
var typeNames = []string{
	0:              "REG_NONE",
	typeText:       "REG_SZ",
	typeExpandable: "REG_EXPAND_SZ",
	typeBinary:     "REG_BINARY",
	typeDword:      "REG_DWORD",
	typeTexts:      "REG_MULTI_SZ",
	typeQword:      "REG_QWORD",
}

// Data is a value as the registry keeps it.
type Data struct {
	kind uint32
	raw  []byte
}

// NewData converts a value to the type with the given name.
func NewData(typeName string, v value.Value) (Data, error) {
	kind := slices.Index(typeNames, strings.ToUpper(typeName))
	if kind <= 0 || typeName == "" {
		return Data{}, function.BadArgument(
			"vtype must be REG_SZ, REG_EXPAND_SZ, REG_MULTI_SZ, REG_DWORD, REG_QWORD or REG_BINARY")
	}

	items, isList := value.Sequence(v)
	_, isDict := v.(*value.Dict)
	if isDict || isList && kind != typeTexts {
		return Data{}, function.BadArgument("the vdata of a %s cannot be a %s", typeName, v.TypeName())
	}

	data, text := Data{kind: uint32(kind)}, textOf(v)
	switch kind {
	case typeBinary:
		data.raw = []byte(text)
	case typeDword, typeQword:
		if err := data.setNumber(v); err != nil {
			return Data{}, err
		}
	case typeTexts:
		if !isList && text != "" {
			items = []value.Value{v}
		}
		for _, item := range items {
			data.raw = appendText(data.raw, textOf(item))
		}
		data.raw = appendText(data.raw, "") // an empty text ends the list
	default:
		data.raw = appendText(nil, text)
	}
	return data, nil
}

func textOf(v value.Value) string {
	if bytes, ok := v.(value.Bytes); ok {
		return string(bytes)
	}
	if value.IsNone(v) {
		return ""
	}
	return value.Text(v)
}

// setNumber reads a decimal or hexadecimal number, or a boolean. A negative number is stored as its two's complement.
func (d *Data) setNumber(v value.Value) error {
	bits := 32
	if d.kind == typeQword {
		bits = 64
	}

	text, base := strings.TrimSpace(value.Text(v)), 10
	_, isBool := v.(value.Bool)
	switch {
	case strings.HasPrefix(text, "0x"):
		text, base = strings.TrimPrefix(text, "0x"), 16
	case isBool && value.Truth(v):
		text = "1"
	case isBool:
		text = "0"
	}

	number, err := strconv.ParseUint(text, base, bits)
	if err != nil {
		signed, err := strconv.ParseInt(text, base, bits)
		if err != nil {
			return function.BadArgument(
				"the vdata of a %s must be a whole number that fits in %d bits", d.TypeName(), bits)
		}
		number = uint64(signed)
	}

	d.raw = binary.LittleEndian.AppendUint64(nil, number)[:bits/8]
	return nil
}

// appendText adds text as UTF-16, with a NUL at its end.
func appendText(raw []byte, text string) []byte {
	for _, unit := range utf16.Encode([]rune(text + "\x00")) {
		raw = binary.LittleEndian.AppendUint16(raw, unit)
	}
	return raw
}

// TypeName returns a name such as REG_SZ, or the number of a rare type.
func (d Data) TypeName() string {
	if int(d.kind) < len(typeNames) && typeNames[d.kind] != "" {
		return typeNames[d.kind]
	}
	return strconv.Itoa(int(d.kind))
}

// Value returns text, a list of texts, a number or bytes.
func (d Data) Value() value.Value {
	switch {
	case d.kind == typeText || d.kind == typeExpandable:
		text, _, _ := strings.Cut(d.text(), "\x00")
		return value.Str(text)
	case d.kind == typeTexts:
		if text := strings.TrimRight(d.text(), "\x00"); text != "" {
			return value.StrList(strings.Split(text, "\x00"))
		}
		return value.NewList()
	case d.kind == typeDword && len(d.raw) == 4:
		return value.Int(binary.LittleEndian.Uint32(d.raw))
	case d.kind == typeQword && len(d.raw) == 8:
		return value.FromBig(new(big.Int).SetUint64(binary.LittleEndian.Uint64(d.raw)))
	}

	return value.Bytes(d.raw)
}

func (d Data) text() string {
	units := make([]uint16, len(d.raw)/2)
	for i := range units {
		units[i] = binary.LittleEndian.Uint16(d.raw[2*i:])
	}
	return string(utf16.Decode(units))
}

// Equal reports whether both have the same type and meaning.
func (d Data) Equal(other Data) bool {
	return d.kind == other.kind && value.Equal(d.Value(), other.Value())
}
