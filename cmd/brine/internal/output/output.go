// Package output turns returns into the text that Salt's outputters print.
//
// Returns, keys and ids come from other machines. No outputter lets a control
// character of theirs through, other than line ends and tabs in text.
package output

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/brinemesh/brine/internal/daemon/config"
	"github.com/brinemesh/brine/internal/lang/suggest"
	"github.com/brinemesh/brine/internal/lang/value"
)

// Options are the flags and settings that shape output.
type Options struct {
	// Indent is --out-indent. Below zero, json and yaml write one line.
	Indent *int
	Color  bool
	// Retcode, unless zero, makes nested draw its keys in red.
	Retcode int
	// KeepOrder stops nested and yaml from sorting the keys of each return.
	// Masterless sets it where Salt does not sort.
	KeepOrder bool
	// sortTop sorts the outermost keys of each return in spite of KeepOrder.
	sortTop bool

	// StateOutput is full (or empty), terse, mixed, changes or filter. With
	// "_id" added, a state's ID stands in for its name.
	StateOutput string
	// StateVerbose shows the states that succeeded without changes. Salt's default is true.
	StateVerbose bool
	// StateOutputDiff hides those states, whatever StateVerbose says.
	StateOutputDiff bool
	// StateTabular lines terse states up in columns.
	StateTabular bool
	// StateTerse and StateExclude list the results ("True", "False", "None")
	// that the filter mode shortens and hides.
	StateTerse, StateExclude []string
	// StateUntimed leaves out when states started, and how long they took.
	StateUntimed bool
	// StatePercent adds the shares of successes and failures to the summary.
	StatePercent bool
}

// FromSettings returns the options that the settings files give, for flags to
// change. Color stays off, since that depends on where the text goes.
func FromSettings(c *config.Common) Options {
	return Options{
		Indent: c.OutputIndent, StateOutput: c.StateOutput, StateVerbose: c.StateVerbose,
		StateOutputDiff: c.StateOutputDiff, StateTabular: c.StateTabular,
		StateTerse: resultNames(c.StateOutputTerse), StateExclude: resultNames(c.StateOutputExclude),
		StateUntimed: !c.StateOutputProfile, StatePercent: c.StateOutputPercent,
	}
}

// resultNames reads a list of results, or results between commas.
func resultNames(setting value.Value) (names []string) {
	items, isList := value.Sequence(setting)
	if !isList && setting != nil {
		return strings.Fields(strings.ReplaceAll(value.Text(setting), ",", " "))
	}
	for _, item := range items {
		names = append(names, value.Text(item))
	}
	return names
}

// Masterless returns o for showing the return of a function that ran without a
// controller. Only then does Salt show pillar data in the order it was written.
func (o Options) Masterless(function string) Options {
	switch function {
	case "pillar.get", "pillar.fetch":
		o.KeepOrder = true
	case "pillar.items", "pillar.item", "pillar.data", "pillar.raw":
		o.KeepOrder, o.sortTop = true, true
	}
	return o
}

// An Outputter returns data as text with a final newline, or as nothing.
// It does not change data, which is usually a dict from agent id to return.
type Outputter func(data value.Value, o Options) (string, error)

func outputters() map[string]Outputter {
	return map[string]Outputter{
		"highstate":           highstate,
		"json":                asJSON,
		"key":                 keys,
		"nested":              nested,
		"newline_values_only": valuesOnly,
		"pprint":              pprint,
		"quiet":               func(value.Value, Options) (string, error) { return "", nil },
		"raw":                 raw,
		"txt":                 txt,
		"yaml":                asYAML,
	}
}

// Names returns the outputters' names, sorted.
func Names() []string { return slices.Sorted(maps.Keys(outputters())) }

// Lookup finds an outputter. No name at all means nested.
func Lookup(name string) (Outputter, error) {
	switch name {
	case "", "grains":
		name = "nested"
	case "text":
		name = "txt"
	}

	if outputter, ok := outputters()[name]; ok {
		return outputter, nil
	}
	return nil, fmt.Errorf("there is no outputter %q.%s Choose from: %s", name, suggest.Hint(name, Names()),
		strings.Join(Names(), ", "))
}

// Sanitize makes text safe for a terminal: each control character but newline
// and tab becomes "?", CRLF becomes a newline, and invalid UTF-8 becomes U+FFFD.
func Sanitize(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return '?'
		}
		return r
	}, strings.ReplaceAll(text, "\r\n", "\n"))
}

// label is the safe text of a key or id, which must not start a line of its own.
func label(v value.Value) string { return strings.ReplaceAll(safeText(v), "\n", "?") }

func safeText(v value.Value) string { return Sanitize(value.Text(v)) }

// safeLines splits text wherever Python's splitlines does.
func safeLines(text string) []string {
	lines := splitAfterBreaks(text)
	for i, line := range lines {
		lines[i] = Sanitize(strings.TrimRightFunc(line, isLineBreak))
	}
	return lines
}

func isLineBreak(r rune) bool {
	return r >= '\n' && r <= '\r' || r >= 0x1c && r <= 0x1e || r == 0x85 || r == 0x2028 || r == 0x2029
}

func splitAfterBreaks(text string) (lines []string) {
	start := 0
	for i, r := range text {
		if isLineBreak(r) && !strings.HasPrefix(text[i:], "\r\n") {
			end := i + len(string(r))
			lines = append(lines, text[start:end])
			start = end
		}
	}

	if start < len(text) {
		lines = append(lines, text[start:])
	}
	return lines
}

// finish ends text in exactly one newline, unless it is blank.
func finish(text string) string {
	text = strings.TrimRightFunc(text, unicode.IsSpace)
	if text == "" {
		return ""
	}
	return text + "\n"
}

// sortKeys returns a copy of v with every dict sorted.
func sortKeys(v value.Value, depth int) (value.Value, error) {
	if depth > value.MaxDepth {
		return nil, value.ErrTooDeep
	}
	if dict, ok := v.(*value.Dict); ok {
		dict = dict.Sorted()
		for key, item := range dict.All() {
			item, err := sortKeys(item, depth+1)
			if err != nil {
				return nil, err
			}
			_ = dict.Put(key, item) // the key is already there
		}
		return dict, nil
	}

	items, ok := value.Sequence(v)
	if !ok {
		return v, nil
	}

	sorted := make([]value.Value, len(items))
	for i, item := range items {
		var err error
		sorted[i], err = sortKeys(item, depth+1)
		if err != nil {
			return nil, err
		}
	}

	if _, isTuple := v.(value.Tuple); isTuple {
		return value.Tuple(sorted), nil
	}
	return value.NewList(sorted...), nil
}

// ordered returns data in the order to show it, having checked its depth.
func (o Options) ordered(data value.Value) (value.Value, error) {
	sorted, err := sortKeys(data, 0)
	if err != nil || !o.KeepOrder {
		return sorted, err
	}

	returns, ok := data.(*value.Dict)
	if !ok || !o.sortTop {
		return data, nil
	}

	returns = returns.Copy()
	for id, returned := range returns.All() {
		if dict, ok := returned.(*value.Dict); ok {
			_ = returns.Put(id, dict.Sorted()) // the key is already there
		}
	}
	return returns, nil
}

// A colour is the parameters of an ANSI escape code.
type colour string

const (
	red         colour = "31"
	green       colour = "32"
	blue        colour = "34"
	magenta     colour = "35"
	cyan        colour = "36"
	bold        colour = "1;"
	lightRed           = bold + red
	lightYellow        = bold + "33"
)

func (o Options) paint(c colour, text string) string {
	if !o.Color {
		return text
	}
	return "\x1b[0;" + string(c) + "m" + text + "\x1b[0;0m"
}

func spaces(n int) string { return strings.Repeat(" ", max(0, n)) }
