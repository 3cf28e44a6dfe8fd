package returner

import (
	"fmt"
	"html"
	"strings"

	"github.com/brinemesh/brine/internal/lang/value"
)

// Styles stand on each element, because mail readers drop style sheets.
const (
	tableStyle = "width:100%;border-collapse:collapse"
	cellStyle  = "border:1px solid #ccc;padding:2px 6px;text-align:left;vertical-align:top;" +
		"font:13px sans-serif;white-space:pre-wrap;color:"
)

func htmlReport(report *value.List) string {
	var out strings.Builder
	out.WriteString("<!DOCTYPE html>\n<html><head><meta charset=\"utf-8\"></head><body>\n")
	writeHTML(&out, report, "black")
	out.WriteString("\n</body></html>\n")
	return out.String()
}

// writeHTML writes a list as a table, and anything else as text.
func writeHTML(out *strings.Builder, v value.Value, color string) {
	items, isList := value.Sequence(v)
	if !isList {
		out.WriteString(html.EscapeString(value.Text(v)))
		return
	}

	fmt.Fprintf(out, `<table style="%s">`, tableStyle)
	for _, item := range items {
		if named, ok := item.(*value.Dict); ok {
			writeRows(out, named, color)
			continue
		}
		fmt.Fprintf(out, "\n"+`<tr><td colspan="2" style="%s">`, cellStyle+color)
		writeHTML(out, item, color)
		out.WriteString("</td></tr>")
	}
	out.WriteString("</table>")
}

func writeRows(out *strings.Builder, named *value.Dict, color string) {
	switch named.At(styleKey) {
	case value.Str("failed"):
		color = "red"
	case value.Str("changed"):
		color = "green"
	case value.Str("unchanged"):
		color = "blue"
	}

	for name, v := range named.All() {
		if name != value.Str(styleKey) {
			fmt.Fprintf(out, "\n"+`<tr><th style="width:8em;%s">%s</th><td style="%[1]s">`, cellStyle+color,
				html.EscapeString(value.Text(name)))
			writeHTML(out, v, color)
			out.WriteString("</td></tr>")
		}
	}
}
