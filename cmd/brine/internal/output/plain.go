package output

import (
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/lang/yaml"
)

func asJSON(data value.Value, o Options) (string, error) {
	style := value.JSONStyle{Multiline: true, Indent: 4}
	if o.Indent != nil {
		style.Multiline, style.Indent = *o.Indent >= 0, *o.Indent
	}

	text, err := value.EncodeJSON(data, style)
	if err != nil {
		return "", err
	}
	return finish(string(text)), nil
}

func asYAML(data value.Value, o Options) (string, error) {
	data, err := o.ordered(data)
	if err != nil {
		return "", err
	}

	var style yaml.Style
	if o.Indent != nil {
		style.Indent = *o.Indent
		if style.Indent < 0 {
			style.Flow = yaml.FlowAlways
		}
	}
	return yaml.Dump(data, style)
}

func raw(data value.Value, _ Options) (string, error) { return finish(safeText(data)), nil }

// txt starts each line with the id of the agent that returned it.
func txt(data value.Value, o Options) (string, error) {
	returns, ok := data.(*value.Dict)
	if !ok {
		if _, isText := data.(value.Str); isText {
			return raw(data, o)
		}
		return pprint(data, Options{})
	}

	var out strings.Builder
	for id, item := range returns.All() {
		for _, line := range safeLines(value.Text(item)) {
			out.WriteString(label(id) + ": " + line + "\n")
		}
	}
	return finish(out.String()), nil
}

func valuesOnly(data value.Value, o Options) (string, error) {
	returns, ok := data.(*value.Dict)
	if !ok {
		return nested(data, o)
	}

	var out strings.Builder
	for _, returned := range returns.All() {
		// Unlike in value.Items, None is a value to print.
		items, isList := value.Sequence(returned)
		if !isList {
			items = []value.Value{returned}
		}
		for _, item := range items {
			out.WriteString(safeText(item) + "\n")
		}
	}
	return finish(out.String()), nil
}

var keyHeadings = map[string]struct {
	text   string
	colour colour
}{
	"local":            {"Local Keys:", magenta},
	"minions":          {"Accepted Keys:", green},
	"minions_denied":   {"Denied Keys:", magenta},
	"minions_pre":      {"Unaccepted Keys:", red},
	"minions_rejected": {"Rejected Keys:", blue},
}

// keys shows, for each status, a list of ids or a dict from id to key or fingerprint.
func keys(data value.Value, o Options) (string, error) {
	statuses, ok := data.(*value.Dict)
	if !ok {
		return nested(data, o)
	}

	var out strings.Builder
	for status, members := range statuses.Sorted().All() {
		heading, known := keyHeadings[value.Text(status)]
		ids, isList := value.Sequence(members)
		details, isDict := members.(*value.Dict)
		if !known || !isList && !isDict {
			return nested(data, o)
		}

		var lines []string
		for _, id := range ids {
			lines = append(lines, label(id))
		}

		slices.Sort(lines)
		for id, detail := range details.Sorted().All() {
			lines = append(lines, label(id)+":  "+safeText(detail))
		}

		out.WriteString(o.paint(bold+heading.colour, heading.text) + "\n")
		for _, line := range lines {
			out.WriteString(o.paint(heading.colour, line) + "\n")
		}
	}

	return finish(out.String()), nil
}
