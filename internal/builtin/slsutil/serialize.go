package slsutil

import (
	"fmt"
	"strings"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/lang/yaml"
)

type serializerArg struct {
	Serializer string `arg:"serializer" doc:"the format: json or yaml"`
}

func (a serializerArg) errUnknown() error {
	return fmt.Errorf("the serializer '%s' is not available; brine has json and yaml", a.Serializer)
}

type serializeArgs struct {
	serializerArg
	Value   value.Value `arg:"obj" doc:"the value to write"`
	Options *value.Dict `arg:"**mod_kwargs" doc:"are the options of the serializer"`
}

func serialize(_ *function.Call, a serializeArgs) (value.Value, error) {
	switch a.Serializer {
	case "json":
		return toJSON(a.Value, a.Options)
	case "yaml":
		return toYAML(a.Value, a.Options)
	}
	return nil, a.errUnknown()
}

// jsonOptions are those of Python's json.dumps.
type jsonOptions struct {
	Indent     function.Opt[int] `arg:"indent=None"`
	SortKeys   bool              `arg:"sort_keys=False"`
	ASCII      bool              `arg:"ensure_ascii=False"`
	Separators []string          `arg:"separators=None"`
}

func toJSON(v value.Value, keywords *value.Dict) (value.Value, error) {
	o, err := function.Bind[jsonOptions](nil, keywords)
	if err != nil {
		return nil, err
	}
	style := value.JSONStyle{
		Multiline: o.Indent.Set, Indent: min(max(o.Indent.Value, 0), maxWidth), SortKeys: o.SortKeys, ASCII: o.ASCII,
	}

	// Python's own separators are "," and ": " with an indent, and others without.
	separators := strings.Join(o.Separators, "")
	suitsIndent := separators == ",: "
	switch {
	case separators == ",:":
		style.Compact = true
	case separators != "" && suitsIndent != style.Multiline:
		return nil, function.BadArgument("brine does not implement these separators")
	}

	text, err := value.EncodeJSON(v, style)
	return value.Str(text), err
}

// yamlOptions are those of Python's yaml.dump.
type yamlOptions struct {
	Flow          function.Opt[bool] `arg:"default_flow_style=None"`
	ScalarStyle   string             `arg:"default_style="`
	Indent        int                `arg:"indent=2"`
	Width         int                `arg:"width=80"`
	SortKeys      bool               `arg:"sort_keys=True"`
	AllowUnicode  bool               `arg:"allow_unicode=False"`
	ExplicitStart bool               `arg:"explicit_start=False"`
	ExplicitEnd   bool               `arg:"explicit_end=False"`
}

func toYAML(v value.Value, keywords *value.Dict) (value.Value, error) {
	o, err := function.Bind[yamlOptions](nil, keywords)
	if err != nil {
		return nil, err
	}

	style := yaml.Style{
		Indent: o.Indent, Width: o.Width, SortKeys: o.SortKeys, ASCII: !o.AllowUnicode,
		ExplicitStart: o.ExplicitStart, ExplicitEnd: o.ExplicitEnd,
	}
	switch {
	case !o.Flow.Set:
		style.Flow = yaml.FlowLeaves
	case o.Flow.Value:
		style.Flow = yaml.FlowAlways
	}
	if o.ScalarStyle != "" {
		style.Scalar = o.ScalarStyle[0]
	}

	// Salt drops the last line end, and the mark that ends a document.
	text, err := yaml.Dump(v, style)
	text = strings.TrimSuffix(text, "\n")
	return value.Str(strings.TrimSuffix(text, "\n...")), err
}

type deserializeArgs struct {
	serializerArg
	Text    string      `arg:"stream_or_string" doc:"the text to read"`
	Options *value.Dict `arg:"**mod_kwargs" doc:"are refused, since neither format has options"`
}

func deserialize(_ *function.Call, a deserializeArgs) (value.Value, error) {
	if _, err := function.Bind[struct{}](nil, a.Options); err != nil {
		return nil, err
	}

	switch a.Serializer {
	case "json":
		return value.DecodeJSON([]byte(a.Text))
	case "yaml":
		return yaml.LoadStandard(a.Text)
	}
	return nil, a.errUnknown()
}
