package py

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/brinemesh/brine/internal/lang/value"
)

// prettyWidth is the width of a line in pprint.
const prettyWidth = 80

// Pretty is Python's pprint.pformat.
func Pretty(v Value) string {
	var p prettyPrinter
	p.print(sortedDicts(Bounded(v), 0), 0, 0)
	return p.String()
}

// sortedDicts returns a copy of v in which the keys of every dict are in order.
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
		p.container(v, flat, column, after)
	default:
		p.Add(flat)
	}
}

// container writes one item on each line. It takes the brackets from flat, which is the repr of v.
func (p *prettyPrinter) container(v Value, flat string, column, after int) {
	items := Items(v)
	opening, closing := flat[:1], flat[len(flat)-1:]
	if closing == ")" && len(items) == 1 {
		closing = ",)"
	}

	p.Add(opening)
	for i, item := range items {
		if i > 0 {
			p.Add(",\n", Repeat(" ", column+1))
		}

		label := ""
		if dict, ok := v.(*value.Dict); ok {
			label = value.Repr(item) + ": "
			item = Lookup(dict, item)
		}

		trailing := len(",")
		if i == len(items)-1 {
			trailing = after + len(closing)
		}

		p.Add(label)
		p.print(item, column+1+utf8.RuneCountInString(label), trailing)
	}
	p.Add(closing)
}

// longString writes adjacent literals, cut at line ends and then between words.
func (p *prettyPrinter) longString(text string, column, after int) {
	// At the top level, the literals need parentheses to stay one expression.
	opening, closing := "", ""
	if column == 0 {
		opening, closing = "(", ")"
		column++
		after++
	}

	var pieces []string
	lines := Lines(text, true)
	for i, line := range lines {
		// line[start:end] is the piece so far. It takes one more word for as long as that fits.
		start := 0
		for end := 0; end < len(line); {
			rest := afterWord(line[end:])
			next := len(line) - len(rest)

			room := prettyWidth - column
			if rest == "" && i == len(lines)-1 {
				room -= after
			}

			width := utf8.RuneCountInString(value.Repr(value.Str(line[start:next])))
			if end > start && width > room {
				pieces = append(pieces, line[start:end])
				start = end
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

// afterWord returns text without its first word and the space that follows it.
func afterWord(text string) string {
	text = strings.TrimLeftFunc(text, func(r rune) bool { return !IsSpace(r) })
	return strings.TrimLeftFunc(text, IsSpace)
}
