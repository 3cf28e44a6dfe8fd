package py

import "github.com/brinemesh/brine/internal/lang/value"

// JSON is Python's json.dumps.
func JSON(v Value, style value.JSONStyle) string {
	v = Plain(v)
	// A vast indent is refused before it is written.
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
