package file

import (
	"errors"
	"strings"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/lang/yaml"
	"github.com/brinemesh/brine/internal/sls/render"
)

// format is one of Salt's serializers. Its text lacks the final newline.
type format struct {
	write func(c *function.Call, data value.Value, options *value.Dict) (string, error)
	read  func(text string, options *value.Dict) (value.Value, error)
	// normalize returns data as read would give it back, so that a merge finds the keys that the file has already.
	normalize func(data *value.Dict) *value.Dict
	// writeOptions and readOptions list the options that each acts on.
	writeOptions, readOptions string
}

var formats = map[string]format{
	"yaml": {
		write: writeYAML, read: readYAML, normalize: (*value.Dict).Copy,
		writeOptions: "default_flow_style default_style indent width sort_keys allow_unicode " +
			"explicit_start explicit_end",
	},
	"json": {
		write: writeJSON, read: readJSON, normalize: normalizeJSON,
		writeOptions: "indent sort_keys ensure_ascii separators",
	},
	"configparser": {write: writeINI, read: readINI, normalize: normalizeINI},
	"keyvalue": {
		write: writePairs, read: readPairs, normalize: normalizePairs,
		writeOptions: "separator line_ending quoting", readOptions: "separator quoting",
	},
	"python": {write: writePython},
}

func readYAML(text string, _ *value.Dict) (value.Value, error) { return yaml.LoadStandard(text) }

func readJSON(text string, _ *value.Dict) (value.Value, error) { return value.DecodeJSON([]byte(text)) }

// normalizeJSON leaves data that JSON cannot hold as it is, for writeJSON to refuse.
func normalizeJSON(data *value.Dict) *value.Dict {
	text, err := value.EncodeJSON(data, value.JSONStyle{})
	decoded, _ := value.DecodeJSON(text)
	if normalized, ok := decoded.(*value.Dict); ok && err == nil {
		return normalized
	}
	return data
}

func option(options *value.Dict, name string, fallback value.Value) value.Value {
	if v, ok := options.Get(name); ok {
		return v
	}
	return fallback
}

func writeYAML(_ *function.Call, data value.Value, options *value.Dict) (string, error) {
	indent, _ := options.At("indent").(value.Int)
	width, _ := options.At("width").(value.Int)
	style := yaml.Style{
		Indent:        int(indent),
		Width:         int(width),
		SortKeys:      value.Truth(option(options, "sort_keys", value.True)),
		ASCII:         !value.Truth(options.At("allow_unicode")),
		ExplicitStart: value.Truth(options.At("explicit_start")),
		ExplicitEnd:   value.Truth(options.At("explicit_end")),
	}

	flow := option(options, "default_flow_style", value.False)
	switch {
	case value.IsNone(flow):
		style.Flow = yaml.FlowLeaves
	case value.Truth(flow):
		style.Flow = yaml.FlowAlways
	}
	if quote, _ := options.At("default_style").(value.Str); quote != "" {
		style.Scalar = quote[0]
	}

	text, err := yaml.Dump(data, style)
	return strings.TrimSuffix(strings.TrimSuffix(text, "\n"), "\n..."), err
}

func writeJSON(_ *function.Call, data value.Value, options *value.Dict) (string, error) {
	indent, multiline := option(options, "indent", value.Int(2)).(value.Int)
	style := value.JSONStyle{
		Multiline: multiline,
		Indent:    int(indent),
		SortKeys:  value.Truth(option(options, "sort_keys", value.True)),
		ASCII:     value.Truth(options.At("ensure_ascii")),
	}

	separators := strings.Join(textsOf(options.At("separators")), "")
	switch {
	case separators == ",:":
		style.Compact = true
	case separators == "" || separators == ",: ":
		if !multiline { // one line is the indented form with its line breaks taken out
			style.Multiline = true
			text, err := value.EncodeJSON(data, style)
			return strings.ReplaceAll(string(text), "\n", ""), err
		}
	case separators != ", : " || multiline:
		return "", errors.New("brine does not implement these separators for json")
	}

	text, err := value.EncodeJSON(data, style)
	return string(text), err
}

func writePython(c *function.Call, data value.Value, _ *value.Dict) (string, error) {
	source := render.Source{Content: []byte("{{ data | pprint }}"), Vars: value.NewDict().Set("data", data)}
	return render.Template(c, "jinja", source)
}
