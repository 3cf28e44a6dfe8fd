package value

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// Text is Python's str(v).
func Text(v Value) string {
	switch v := v.(type) {
	case Str:
		return string(v)
	case Stringer:
		return v.String()
	}
	return Repr(v)
}

// Repr is Python's repr(v).
func Repr(v Value) string {
	var p printer
	p.print(v)
	return p.String()
}

type printer struct {
	strings.Builder
	// open holds the containers being printed, to catch one that contains itself.
	open []Value
}

func (p *printer) print(v Value) {
	switch v := v.(type) {
	case NoneType:
		p.WriteString("None")
	case Bool:
		if v {
			p.WriteString("True")
		} else {
			p.WriteString("False")
		}
	case Int:
		p.WriteString(strconv.FormatInt(int64(v), 10))
	case *BigInt:
		p.WriteString(v.n.String())
	case Float:
		p.WriteString(floatText(float64(v)))
	case Str:
		p.quote(string(v), false)
	case Bytes:
		p.WriteByte('b')
		p.quote(string(v), true)
	case Tuple:
		p.nest(nil, "(", ")", func() {
			p.items(v)
			if len(v) == 1 {
				p.WriteByte(',')
			}
		})
	case *List:
		p.nest(v, "[", "]", func() { p.items(v.Items) })
	case *Dict:
		p.nest(v, "{", "}", func() { p.entries(v) })
	case *Set:
		if v.Len() == 0 {
			p.WriteString("set()")
			return
		}
		p.nest(v, "{", "}", func() { p.items(v.Items()) })
	case Reprer:
		p.WriteString(v.Repr())
	default:
		p.WriteString("<" + v.TypeName() + ">")
	}
}

// nest prints a container's contents between brackets, or "..." for a container inside itself.
// The container is nil for a tuple, which Go cannot compare.
func (p *printer) nest(container Value, opening, closing string, contents func()) {
	inItself := container != nil && slices.Contains(p.open, container)

	p.WriteString(opening)
	if inItself || len(p.open) > MaxDepth {
		p.WriteString("...")
	} else {
		p.open = append(p.open, container)
		contents()
		p.open = p.open[:len(p.open)-1]
	}
	p.WriteString(closing)
}

func (p *printer) items(items []Value) {
	for i, item := range items {
		if i > 0 {
			p.WriteString(", ")
		}
		p.print(item)
	}
}

func (p *printer) entries(d *Dict) {
	for i := range d.Len() {
		if i > 0 {
			p.WriteString(", ")
		}
		p.print(d.entries[i].key)
		p.WriteString(": ")
		p.print(d.entries[i].value)
	}
}

func (p *printer) quote(text string, binary bool) {
	// Python prefers single quotes, unless double quotes save an escape.
	quote := '\''
	if strings.Contains(text, "'") && !strings.Contains(text, `"`) {
		quote = '"'
	}

	p.WriteRune(quote)
	if binary {
		for _, b := range []byte(text) {
			p.quoteRune(rune(b), quote, b >= ' ' && b <= '~')
		}
	} else {
		for _, r := range text {
			p.quoteRune(r, quote, unicode.IsPrint(r))
		}
	}
	p.WriteRune(quote)
}

func (p *printer) quoteRune(r, quote rune, printable bool) {
	switch {
	case r == quote || r == '\\':
		p.WriteByte('\\')
		p.WriteRune(r)
	case r == '\n':
		p.WriteString(`\n`)
	case r == '\r':
		p.WriteString(`\r`)
	case r == '\t':
		p.WriteString(`\t`)
	case printable:
		p.WriteRune(r)
	case r <= 0xff:
		fmt.Fprintf(p, `\x%02x`, r)
	case r <= 0xffff:
		fmt.Fprintf(p, `\u%04x`, r)
	default:
		fmt.Fprintf(p, `\U%08x`, r)
	}
}

// floatText spells a float as Python does: with the fewest digits that read back the same, and never as an integer.
func floatText(f float64) string {
	switch abs := math.Abs(f); {
	case math.IsNaN(f):
		return "nan"
	case math.IsInf(f, 1):
		return "inf"
	case math.IsInf(f, -1):
		return "-inf"
	case abs != 0 && (abs < 1e-4 || abs >= 1e16):
		return strconv.FormatFloat(f, 'e', -1, 64)
	}

	text := strconv.FormatFloat(f, 'f', -1, 64)
	if !strings.Contains(text, ".") {
		text += ".0"
	}
	return text
}
