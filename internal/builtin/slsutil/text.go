package slsutil

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/lang/yaml"
)

func unknownSerializer(c *function.Call) error {
	return fmt.Errorf("the serializer '%s' is not available; brine has json and yaml", c.Str("serializer"))
}

// options binds the call's further keywords to the parameters of a serializer.
func options(c *function.Call, params string) (function.Args, error) {
	signature, err := function.ParseSignature(params)
	if err != nil {
		return function.Args{}, err
	}
	return signature.Bind(nil, c.Extra)
}

func serialize(c *function.Call) (value.Value, error) {
	switch c.Str("serializer") {
	case "json":
		return toJSON(c)
	case "yaml":
		return toYAML(c)
	}
	return nil, unknownSerializer(c)
}

func toJSON(c *function.Call) (value.Value, error) {
	o, err := options(c, "indent:int=None, sort_keys:bool=False, ensure_ascii:bool=False, separators:list=None")
	if err != nil {
		return nil, err
	}
	style := value.JSONStyle{Multiline: o.Has("indent"), Indent: min(max(o.Int("indent"), 0), maxWidth), SortKeys: o.Bool("sort_keys"), ASCII: o.Bool("ensure_ascii")}
	switch separators := strings.Join(o.Strings("separators"), ""); {
	case separators == ",:":
		style.Compact = true
	case separators != "" && (separators == ",: ") != style.Multiline:
		return nil, function.BadArgument("brine does not implement these separators")
	}
	text, err := value.EncodeJSON(c.Value("obj"), style)
	return value.Str(text), err
}

func toYAML(c *function.Call) (value.Value, error) {
	o, err := options(c, `default_flow_style:bool=None, default_style:str='', indent:int=2, width:int=80, sort_keys:bool=True,
		allow_unicode:bool=False, explicit_start:bool=False, explicit_end:bool=False`)
	if err != nil {
		return nil, err
	}
	style := yaml.Style{
		Indent: o.Int("indent"), Width: o.Int("width"), SortKeys: o.Bool("sort_keys"), ASCII: !o.Bool("allow_unicode"),
		ExplicitStart: o.Bool("explicit_start"), ExplicitEnd: o.Bool("explicit_end"),
	}
	if !o.Has("default_flow_style") {
		style.Flow = yaml.FlowLeaves
	} else if o.Bool("default_flow_style") {
		style.Flow = yaml.FlowAlways
	}
	if scalar := o.Str("default_style"); scalar != "" {
		style.Scalar = scalar[0]
	}
	text, err := yaml.Dump(c.Value("obj"), style)
	return value.Str(strings.TrimSuffix(strings.TrimSuffix(text, "\n"), "\n...")), err
}

func deserialize(c *function.Call) (value.Value, error) {
	if _, err := options(c, ""); err != nil {
		return nil, err
	}
	switch c.Str("serializer") {
	case "json":
		return value.DecodeJSON([]byte(c.Str("stream_or_string")))
	case "yaml":
		return yaml.LoadStandard(c.Str("stream_or_string"))
	}
	return nil, unknownSerializer(c)
}

// maxWidth bounds a banner and an indent.
const maxWidth = 10_000

func banner(c *function.Call) (value.Value, error) {
	// The defaults are Salt's words, so that a managed file does not change.
	title, text := "THIS FILE IS MANAGED BY SALT - DO NOT EDIT",
		"The contents of this file are managed by Salt. Any changes to this file may be overwritten automatically and without warning."
	if c.Has("title") {
		title = c.Str("title")
	}
	if c.Has("text") {
		text = c.Str("text")
	}
	size := utf8.RuneCountInString
	mark, width := c.Str("commentchar"), c.Int("width")
	left, right := strings.TrimRight(mark, " \t"), strings.TrimSpace(mark)
	inner := width - size(left) - size(right) - 2
	if inner <= 0 || width > maxWidth {
		return nil, function.BadArgument("argument 'width' must leave room for text, and be at most %d", maxWidth)
	}
	border := mark + strings.Repeat(fmt.Sprintf("%.1s", c.Str("borderchar")), inner+2) + right
	blank := mark + strings.Repeat(" ", max(0, width-2*size(mark))) + mark
	row := func(indent int, line string) string {
		return fmt.Sprintf("%s %*s%-*s %s", left, indent, "", inner-indent, line, right)
	}
	var lines []string
	if c.Has("blockstart") {
		lines = append(lines, c.Str("blockstart"))
	}
	lines = append(lines, border, blank)
	for _, line := range wrap(title, inner) {
		spare := inner - size(line)
		lines = append(lines, row(spare/2+spare&inner&1, line)) // as Python's str.center rounds
	}
	lines = append(lines, blank)
	for _, line := range wrap(text, inner) {
		lines = append(lines, row(0, line))
	}
	if lines = append(lines, border); c.Has("blockend") {
		lines = append(lines, c.Str("blockend"))
	}
	if c.Bool("newline") {
		lines = append(lines, "")
	}
	return value.Str(strings.Join(lines, "\n")), nil
}

// wrap fills lines with words, and cuts a word that is longer than a line.
func wrap(text string, width int) (lines []string) {
	rest := []rune(strings.Join(strings.Fields(text), " "))
	for len(rest) > width {
		end := width
		for end > 0 && rest[end] != ' ' {
			end--
		}
		if end == 0 {
			lines, rest = append(lines, string(rest[:width])), rest[width:]
		} else {
			lines, rest = append(lines, string(rest[:end])), rest[end+1:]
		}
	}
	if len(rest) > 0 {
		lines = append(lines, string(rest))
	}
	return lines
}
