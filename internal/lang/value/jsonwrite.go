package value

import (
	"bytes"
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
)

// JSONStyle holds the options of Python's json.dumps. The zero style writes
// one line, with a space after each comma and colon.
type JSONStyle struct {
	// Multiline puts each item on a line of its own, Indent spaces deeper.
	Multiline bool
	Indent    int
	// Compact leaves out the spaces after commas and colons.
	Compact  bool
	SortKeys bool
	// ASCII escapes every other character.
	ASCII bool
	// Strict writes NaN and the infinities as null, which every parser reads.
	Strict bool
}

// EncodeJSON returns v as JSON. Bytes are written as text, with U+FFFD for
// what is not UTF-8. Control characters are always escaped, and so is whatever
// else YAML would not read back from the text.
func EncodeJSON(v Value, style JSONStyle) ([]byte, error) {
	w := jsonWriter{style: style}
	err := w.value(v, 0)
	return w.Bytes(), err
}

type jsonWriter struct {
	bytes.Buffer
	style JSONStyle
}

func (w *jsonWriter) value(v Value, depth int) error {
	if depth > MaxDepth {
		return ErrTooDeep
	}

	switch v := v.(type) {
	case NoneType, Bool, Int, *BigInt, Float:
		w.WriteString(w.scalar(v))
	case Str:
		w.text(string(v))
	case Bytes:
		w.text(string(v))
	case Timestamp:
		w.text(string(v))
	case Tuple:
		return w.container('[', ']', len(v), depth, func(i int) error { return w.value(v[i], depth+1) })
	case *List:
		return w.value(Tuple(v.Items), depth)
	case *Set:
		return w.value(Tuple(v.Items()), depth)
	case *Dict:
		if w.style.SortKeys {
			v = v.Sorted()
		}
		return w.container('{', '}', v.Len(), depth, func(i int) error { return w.member(v.entries[i], depth+1) })
	default:
		return fmt.Errorf("object of type %s is not JSON serializable", v.TypeName())
	}

	return nil
}

// scalar returns the spelling of v without quotes. A key is spelt this way too, and then quoted.
func (w *jsonWriter) scalar(v Value) string {
	switch v := v.(type) {
	case NoneType:
		return "null"
	case Bool:
		return strconv.FormatBool(bool(v))
	case Float:
		f := float64(v)
		switch {
		case !math.IsNaN(f) && !math.IsInf(f, 0):
			return floatText(f)
		case w.style.Strict:
			return "null"
		case math.IsNaN(f):
			return "NaN"
		case f < 0:
			return "-Infinity"
		}
		return "Infinity"
	case Bytes:
		return string(v)
	}

	return Text(v)
}

func (w *jsonWriter) member(e entry, depth int) error {
	w.text(w.scalar(e.key))
	w.WriteByte(':')
	if !w.style.Compact {
		w.WriteByte(' ')
	}
	return w.value(e.value, depth)
}

// container writes size items between brackets. It calls item to write each.
func (w *jsonWriter) container(opening, closing byte, size, depth int, item func(int) error) error {
	w.WriteByte(opening)
	for i := range size {
		if i > 0 {
			w.WriteByte(',')
			if !w.style.Compact && !w.style.Multiline {
				w.WriteByte(' ')
			}
		}

		w.newline(depth + 1)
		if err := item(i); err != nil {
			return err
		}
	}

	if size > 0 {
		w.newline(depth)
	}
	w.WriteByte(closing)
	return nil
}

func (w *jsonWriter) newline(depth int) {
	if w.style.Multiline {
		w.WriteByte('\n')
		w.WriteString(strings.Repeat(" ", max(0, depth*w.style.Indent)))
	}
}

// alteredByYAML holds two characters that YAML takes for line breaks, and three that it drops or refuses.
const alteredByYAML = "\u2028\u2029\ufeff\ufffe\uffff"

// text writes a quoted string.
func (w *jsonWriter) text(text string) {
	// Each of special is written as a backslash and the character at the same place in escaped.
	const special, escaped = "\"\\\n\r\t\b\f", `"\nrtbf`

	w.WriteByte('"')
	for _, r := range text {
		if r >= ' ' && r <= '~' && r != '"' && r != '\\' {
			w.WriteByte(byte(r))
		} else if i := strings.IndexRune(special, r); i >= 0 {
			w.Write([]byte{'\\', escaped[i]})
		} else if w.style.ASCII || unicode.IsControl(r) || strings.ContainsRune(alteredByYAML, r) {
			// JSON spells a character beyond U+FFFF as a surrogate pair.
			for _, unit := range utf16.AppendRune(nil, r) {
				fmt.Fprintf(w, `\u%04x`, unit)
			}
		} else {
			w.WriteRune(r)
		}
	}
	w.WriteByte('"')
}
