package py

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/brinemesh/brine/internal/lang/value"
)

// JSON is Python's json.dumps.
func JSON(v Value, style value.JSONStyle) string {
	v = Plain(v)
	if style.Indent > 0 {
		CheckBytes(style.Indent, indentLevels(v, 0))
	}
	text := Must(value.EncodeJSON(v, style))
	CheckBytes(1, len(text))
	return string(text)
}

// indentLevels sums the depth of every part of a plain value.
func indentLevels(v Value, depth int) int {
	items, _ := value.Sequence(v)
	if dict, ok := v.(*value.Dict); ok {
		items = View{dict, "values"}.Iterate()
	}
	total := depth
	for _, item := range items {
		total += indentLevels(item, depth+1)
	}
	return total
}

// HTMLSafeJSON escapes the characters of a JSON text that mean something in HTML.
func HTMLSafeJSON(text string) string {
	for _, pair := range [...][2]string{{"<", `\u003c`}, {">", `\u003e`}, {"&", `\u0026`}, {"'", `\u0027`}} {
		text = Replace(text, pair[0], pair[1], -1)
	}
	return text
}

const prettyWidth = 80

// Pretty is Python's pprint.pformat.
func Pretty(v Value) string {
	var p prettyPrinter
	p.print(sortedDicts(Bounded(v), 0), 0, 0)
	return p.String()
}

func sortedDicts(v Value, depth int) Value {
	CheckDepth(depth)
	sortEach := func(items []Value) []Value {
		items = slices.Clone(items)
		for i, item := range items {
			items[i] = sortedDicts(item, depth+1)
		}
		return items
	}
	switch v := v.(type) {
	case value.Tuple:
		return value.Tuple(sortEach(v))
	case *value.List:
		return value.NewList(sortEach(v.Items)...)
	case *value.Dict:
		sorted := v.Sorted()
		for key, item := range sorted.All() {
			Put(sorted, key, sortedDicts(item, depth+1))
		}
		return sorted
	}
	return v
}

type prettyPrinter struct{ Builder }

// print writes v at a column, leaving room after it for the brackets that will close.
func (p *prettyPrinter) print(v Value, column, after int) {
	flat := value.Repr(v)
	if utf8.RuneCountInString(flat) <= prettyWidth-column-after {
		p.Add(flat)
		return
	}
	switch v := v.(type) {
	case value.Str:
		p.longString(string(v), column, after)
	case value.Tuple, *value.List, *value.Set, *value.Dict:
		items, closing := Items(v), flat[len(flat)-1:]
		if closing == ")" && len(items) == 1 {
			closing = ",)"
		}
		p.Add(flat[:1])
		for i, item := range items {
			if i > 0 {
				p.Add(",\n", Repeat(" ", column+1))
			}
			label, trailing := "", 1
			if dict, ok := v.(*value.Dict); ok {
				label, item = value.Repr(item)+": ", Lookup(dict, item)
			}
			if i == len(items)-1 {
				trailing = after + len(closing)
			}
			p.Add(label)
			p.print(item, column+1+utf8.RuneCountInString(label), trailing)
		}
		p.Add(closing)
	default:
		p.Add(flat)
	}
}

// longString writes adjacent literals, cut at line ends and then between words.
func (p *prettyPrinter) longString(text string, column, after int) {
	opening, closing := "", ""
	if column == 0 {
		opening, closing, column, after = "(", ")", 1, after+1
	}
	var pieces []string
	lines := Lines(text, true)
	for i, line := range lines {
		start := 0
		for end := 0; end < len(line); {
			rest := strings.TrimLeftFunc(strings.TrimLeftFunc(line[end:], func(r rune) bool { return !IsSpace(r) }), IsSpace)
			next, room := len(line)-len(rest), prettyWidth-column
			if rest == "" && i == len(lines)-1 {
				room -= after
			}
			if end > start && utf8.RuneCountInString(value.Repr(value.Str(line[start:next]))) > room {
				pieces, start = append(pieces, line[start:end]), end
			}
			end = next
		}
		pieces = append(pieces, line[start:])
	}
	if len(pieces) < 2 {
		p.Add(value.Repr(value.Str(text)))
		return
	}
	for _, piece := range pieces {
		p.Add(opening, value.Repr(value.Str(piece)))
		opening = "\n" + Repeat(" ", column)
	}
	p.Add(closing)
}
