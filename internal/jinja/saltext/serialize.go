package saltext

import (
	"strings"

	"github.com/brinemesh/brine/internal/jinja/internal/py"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/internal/yaml"
)

func serializerFilters() py.Funcs {
	return py.Funcs{
		"yaml": py.Def("value flow_style?", func(c *py.Call) value.Value {
			return serialized(c, dumpYAML(c.Args[0], yaml.Style{Flow: flowOf(c.Or(1, value.True)), SortKeys: true}))
		}),
		"json": py.Def("value sort_keys? indent?", func(c *py.Call) value.Value {
			style := value.JSONStyle{SortKeys: c.BoolOr(1, true), Multiline: c.Given(2), Indent: c.IntOr(2, 0)}
			return serialized(c, py.JSON(c.Args[0], style))
		}),
		"load_yaml": py.Def("value", func(c *py.Call) value.Value { return py.Must(yaml.Load(loadable(c))) }),
		"load_json": py.Def("value", func(c *py.Call) value.Value { return py.Must(value.DecodeJSON([]byte(loadable(c)))) }),
		"load_text": py.Def("value", func(c *py.Call) value.Value { return value.Str(loadable(c)) }),
	}
}

// serialized keeps autoescape away from serialized data.
func serialized(c *py.Call, text string) value.Value {
	if c.Autoescape() {
		return py.Markup(text)
	}
	return value.Str(text)
}

// loadable returns the text of a string or an imported template.
func loadable(c *py.Call) string {
	if imported, ok := c.Args[0].(value.Stringer); ok {
		return imported.String()
	}
	return c.Str(0)
}

func flowOf(v value.Value) yaml.Flow {
	switch {
	case value.IsNone(v):
		return yaml.FlowLeaves
	case py.Truth(v):
		return yaml.FlowAlways
	}
	return yaml.FlowNever
}

func dumpYAML(v value.Value, style yaml.Style) string {
	return strings.TrimSuffix(py.Strip(py.Must(yaml.Dump(py.Plain(v), style))), "\n...")
}
