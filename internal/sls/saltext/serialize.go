package saltext

import (
	"encoding/json"
	"strings"

	"github.com/jmespath/go-jmespath"

	"github.com/brinemesh/brine/internal/lang/jinja/py"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/lang/yaml"
)

func serializerFilters() py.Funcs {
	return py.Funcs{
		"yaml": py.Def("value flow_style?", func(c *py.Call) value.Value {
			style := yaml.Style{Flow: flowOf(c.Or(1, value.True)), SortUnordered: true}
			return serialized(c, dumpYAML(c.Args[0], style))
		}),
		"json": py.Def("value sort_keys? indent?", func(c *py.Call) value.Value {
			style := value.JSONStyle{SortKeys: c.BoolOr(1, true), Multiline: c.Given(2), Indent: c.IntOr(2, 0)}
			return serialized(c, py.JSON(c.Args[0], style))
		}),
		"tojson":      py.Def("val indent? sort_keys? ensure_ascii? separators?", toJSON),
		"python":      py.Def("value", func(c *py.Call) value.Value { return serialized(c, py.Pretty(c.Args[0])) }),
		"xml":         py.Def("value", toXML),
		"yaml_dquote": py.Def("text", func(c *py.Call) value.Value { return doubleQuoted(c.Text(0)) }),
		"yaml_squote": py.Def("text", func(c *py.Call) value.Value { return singleQuoted(c.Text(0)) }),
		"yaml_encode": py.Def("data", yamlScalar),
		"json_query":  py.Def("data expr", jsonQuery),
		"dict_to_sls_yaml_params": py.Def("value flow_style?", func(c *py.Call) value.Value {
			params := value.NewList()
			for _, pair := range py.Pairs(c.Dict(0)) {
				params.Append(py.Update(value.NewDict(), value.Tuple{pair}, nil))
			}
			return serialized(c, dumpYAML(params, yaml.Style{Flow: flowOf(c.Or(1, value.False)), SortUnordered: true}))
		}),
		"load_yaml": py.Def("value", func(c *py.Call) value.Value { return py.Must(yaml.Load(loadable(c))) }),
		"load_json": py.Def("value", func(c *py.Call) value.Value {
			return py.Must(value.DecodeJSON([]byte(loadable(c))))
		}),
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

// flowOf reads PyYAML's default_flow_style.
func flowOf(v value.Value) yaml.Flow {
	switch {
	case value.IsNone(v):
		return yaml.FlowLeaves
	case py.Truth(v):
		return yaml.FlowAlways
	}
	return yaml.FlowNever
}

// dumpYAML leaves out the mark of the document's end, which follows a lone scalar.
func dumpYAML(v value.Value, style yaml.Style) string {
	return strings.TrimSuffix(py.Strip(py.Must(yaml.Dump(py.Plain(v), style))), "\n...")
}

func toJSON(c *py.Call) value.Value {
	style := value.JSONStyle{
		Multiline: c.Given(1), Indent: c.IntOr(1, 0), SortKeys: c.Bool(2), ASCII: c.BoolOr(3, true),
	}
	if c.Given(4) {
		separators := py.Unpack(c.Args[4], 2)
		comma, colon := py.Text(separators[0]), py.Text(separators[1])
		style.Compact = comma == "," && colon == ":"
		usual := colon == ": " && (comma == ", " || comma == "," && style.Multiline)
		if !usual && !style.Compact {
			c.Fail("supports only the usual separators and (',', ':')")
		}
	}
	return serialized(c, py.HTMLSafeJSON(py.JSON(c.Args[0], style)))
}

func doubleQuoted(text string) value.Value {
	return value.Str(dumpYAML(value.Str(text), yaml.Style{Scalar: '"', ASCII: true, Width: -1}))
}

// singleQuoted adds a line break to each run of them, since YAML folds the first away.
func singleQuoted(text string) value.Value {
	var out py.Builder
	for i, line := range py.Lines(py.Replace(text, "'", "''", -1), true) {
		if strings.HasSuffix(line, "\n") && (i == 0 || line != "\n") {
			line += "\n"
		}
		out.Add(line)
	}
	return value.Str("'" + out.String() + "'")
}

func yamlScalar(c *py.Call) value.Value {
	if text, ok := py.AsString(c.Args[0]); ok {
		return doubleQuoted(text)
	}
	if !py.IsNumber(c.Args[0]) && c.Given(0) {
		c.WrongType(0, "a scalar")
	}
	return value.Str(dumpYAML(c.Args[0], yaml.Style{}))
}

// jsonQuery crosses to the library through JSON. The library has only floats
// and unordered maps, so whole numbers come back as integers and keys sorted.
func jsonQuery(c *py.Call) value.Value {
	const longestQuery = 1 << 14
	var data any
	py.Check(json.Unmarshal([]byte(py.JSON(c.Args[0], value.JSONStyle{Strict: true})), &data))
	if len(c.Str(1)) > longestQuery {
		c.Fail("got an expression of more than %d bytes", longestQuery)
	}

	query, err := jmespath.Compile(c.Str(1))
	if err != nil {
		c.Fail("got a malformed expression")
	}

	found, err := query.Search(data)
	if err != nil {
		c.Fail("cannot apply the expression to this data")
	}
	return py.Must(value.DecodeJSON(py.Must(json.Marshal(found))))
}
