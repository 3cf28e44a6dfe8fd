package file

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/modules/file"
	"github.com/brinemesh/brine/internal/render"
	"github.com/brinemesh/brine/internal/state"
	"github.com/brinemesh/brine/internal/textedit"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/internal/yaml"
)

// format is one of Salt's serializers. Its text lacks the final newline.
type format struct {
	write func(c *state.Call, data value.Value, options *value.Dict) (string, error)
	read  func(text string, options *value.Dict) (value.Value, error)
	// writeOptions and readOptions list the options that each acts on.
	writeOptions, readOptions string
}

var formats = map[string]format{
	"yaml": {writeYAML, func(text string, _ *value.Dict) (value.Value, error) { return yaml.LoadStandard(text) },
		"default_flow_style default_style indent width sort_keys allow_unicode explicit_start explicit_end", ""},
	"json": {writeJSON, func(text string, _ *value.Dict) (value.Value, error) { return value.DecodeJSON([]byte(text)) },
		"indent sort_keys ensure_ascii separators", ""},
	"configparser": {writeINI, readINI, "", ""},
	"keyvalue":     {writePairs, readPairs, "separator line_ending quoting", "separator quoting"},
	"python":       {write: writePython},
}

func option(options *value.Dict, name string, fallback value.Value) value.Value {
	if v, ok := options.Get(name); ok {
		return v
	}
	return fallback
}

func writeYAML(c *state.Call, data value.Value, options *value.Dict) (string, error) {
	indent, _ := options.At("indent").(value.Int)
	width, _ := options.At("width").(value.Int)
	style := yaml.Style{
		Indent: int(indent), Width: int(width), SortKeys: value.Truth(option(options, "sort_keys", value.True)),
		ASCII:         !value.Truth(option(options, "allow_unicode", c.Value("encoding"))),
		ExplicitStart: value.Truth(options.At("explicit_start")), ExplicitEnd: value.Truth(options.At("explicit_end")),
	}
	if flow := option(options, "default_flow_style", value.False); value.IsNone(flow) {
		style.Flow = yaml.FlowLeaves
	} else if value.Truth(flow) {
		style.Flow = yaml.FlowAlways
	}
	if quote, _ := options.At("default_style").(value.Str); quote != "" {
		style.Scalar = quote[0]
	}
	text, err := yaml.Dump(data, style)
	return strings.TrimSuffix(strings.TrimSuffix(text, "\n"), "\n..."), err
}

func writeJSON(_ *state.Call, data value.Value, options *value.Dict) (string, error) {
	indent, multiline := option(options, "indent", value.Int(2)).(value.Int)
	style := value.JSONStyle{
		Multiline: multiline, Indent: int(indent),
		SortKeys: value.Truth(option(options, "sort_keys", value.True)), ASCII: value.Truth(options.At("ensure_ascii")),
	}
	switch separators := strings.Join(textsOf(options.At("separators")), ""); {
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

func writePython(c *state.Call, data value.Value, _ *value.Dict) (string, error) {
	return render.Template(&c.Call, "jinja", render.Source{Content: []byte("{{ data | pprint }}"), Vars: value.NewDict().Set("data", data)})
}

func writeINI(_ *state.Call, data value.Value, _ *value.Dict) (string, error) {
	errShape := errors.New("configparser needs a dictionary of sections, each a dictionary")
	sections, ok := data.(*value.Dict)
	if !ok {
		return "", errShape
	}
	names := sections.Keys()
	if i := slices.IndexFunc(names, func(name value.Value) bool { return value.Text(name) == "DEFAULT" }); i > 0 {
		names = slices.Concat(names[i:i+1], names[:i], names[i+1:])
	}
	var out strings.Builder
	for _, name := range names {
		section, _ := sections.Lookup(name)
		settings, ok := section.(*value.Dict)
		if !ok {
			return "", errShape
		}
		out.WriteString("[" + value.Text(name) + "]\n")
		for key, v := range settings.All() {
			out.WriteString(strings.ToLower(value.Text(key)) + " = " + strings.ReplaceAll(value.Text(v), "\n", "\n\t") + "\n")
		}
		out.WriteString("\n")
	}
	return out.String(), nil
}

func readINI(text string, _ *value.Dict) (value.Value, error) {
	sections := value.NewDict()
	var section *value.Dict
	key, keyIndent := "", 0
	for number, line := range textedit.Split(text) {
		bare := strings.TrimSpace(line)
		indent := len(line) - len(strings.TrimLeft(line, " \t"))
		switch at := strings.IndexAny(bare, "=:"); {
		case bare == "" || bare[0] == '#' || bare[0] == ';':
		case key != "" && indent > keyIndent:
			section.Set(key, value.Str(value.Text(section.At(key))+"\n"+bare))
		case bare[0] == '[' && strings.HasSuffix(bare, "]") && !sections.Has(bare[1:len(bare)-1]):
			section, key = value.NewDict(), ""
			sections.Set(bare[1:len(bare)-1], section)
		case section != nil && at > 0:
			key, keyIndent = strings.ToLower(strings.TrimSpace(bare[:at])), indent
			section.Set(key, value.Str(strings.TrimSpace(bare[at+1:])))
		default:
			return nil, fmt.Errorf("line %d is neither a new section nor a setting within one", number+1)
		}
	}
	return sections, nil
}

func writePairs(_ *state.Call, data value.Value, options *value.Dict) (string, error) {
	pairs, _ := value.Sequence(data)
	dict, isDict := data.(*value.Dict)
	for key, v := range dict.All() {
		pairs = append(pairs, value.Tuple{key, v})
	}
	var lines []string
	for _, item := range pairs {
		if pair := textsOf(item); len(pair) == 2 {
			if value.Truth(options.At("quoting")) {
				pair[1] = shellQuote(pair[1])
			}
			lines = append(lines, strings.Join(pair, value.Text(option(options, "separator", value.Str("=")))))
		}
	}
	if len(lines) != len(pairs) || !isDict && len(pairs) == 0 {
		return "", errors.New("keyvalue needs a dictionary, or a list of pairs")
	}
	return strings.Join(lines, value.Text(option(options, "line_ending", value.Str(textedit.Newline(""))))), nil
}

func shellQuote(text string) string {
	if text != "" && strings.Trim(strings.ToLower(text), "abcdefghijklmnopqrstuvwxyz0123456789@%+=:,./-_") == "" {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'"'"'`) + "'"
}

func readPairs(text string, options *value.Dict) (value.Value, error) {
	pairs := value.NewDict()
	for number, line := range textedit.Split(text) {
		key, setting, found := strings.Cut(line, value.Text(option(options, "separator", value.Str("="))))
		if !found {
			return nil, fmt.Errorf("line %d has no separator", number+1)
		}
		if words, _ := file.Words(value.Str(setting)); len(words) == 1 && value.Equal(options.At("quoting"), value.False) {
			setting = words[0]
		}
		pairs.Set(key, value.Str(setting))
	}
	return pairs, nil
}
