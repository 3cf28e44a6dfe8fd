package file

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/textedit"
	"github.com/brinemesh/brine/internal/lang/initext"
	"github.com/brinemesh/brine/internal/lang/value"
)

// normalizeINI gives options names in lower case, and makes everything text.
func normalizeINI(data *value.Dict) *value.Dict {
	sections := value.NewDict()
	for name, section := range data.All() {
		if settings, ok := section.(*value.Dict); ok {
			normalized := value.NewDict()
			for key, v := range settings.All() {
				normalized.Set(strings.ToLower(value.Text(key)), value.Str(value.Text(v)))
			}
			section = normalized
		}
		sections.Set(value.Text(name), section)
	}
	return sections
}

func writeINI(_ *function.Call, data value.Value, _ *value.Dict) (string, error) {
	errShape := errors.New("configparser needs a dictionary of sections, each a dictionary")
	sections, ok := data.(*value.Dict)
	if !ok {
		return "", errShape
	}

	sections = normalizeINI(sections)
	names := sections.Keys()

	// As in Python, the section DEFAULT comes first.
	isDefault := func(name value.Value) bool { return value.Text(name) == "DEFAULT" }
	if i := slices.IndexFunc(names, isDefault); i > 0 {
		names = slices.Concat(names[i:i+1], names[:i], names[i+1:])
	}

	var out strings.Builder
	for _, name := range names {
		section, _ := sections.Lookup(name)
		settings, ok := section.(*value.Dict)
		if !ok {
			return "", errShape
		}
		if strings.ContainsAny(value.Text(name), "\r\n") {
			return "", fmt.Errorf("the name of the section %s must be one line", value.Repr(name))
		}
		out.WriteString("[" + value.Text(name) + "]\n")

		for key, v := range settings.All() {
			name, text := value.Text(key), textedit.Unix(value.Text(v))
			isPlainName := name != "" && !strings.ContainsAny(name, "\r\n=") && !strings.ContainsAny(name[:1], "[ \t")
			if !isPlainName || strings.Contains(text, "\r") {
				return "", fmt.Errorf(
					"the option %q cannot be written: it needs a plain name, and a value without a CR", name)
			}
			out.WriteString(name + " = " + strings.ReplaceAll(text, "\n", "\n\t") + "\n")
		}
		out.WriteString("\n")
	}
	return out.String(), nil
}

func readINI(text string, _ *value.Dict) (value.Value, error) {
	sections := value.NewDict()
	var section *value.Dict
	key, keyIndent := "", 0
	lineBreaks := "" // a blank line belongs to a value only if more of the value follows
	for number, line := range textedit.Split(text) {
		bare := strings.TrimSpace(line)
		indent := len(line) - len(strings.TrimLeft(line, " \t"))
		name, isHeading := initext.Heading(line)
		at := strings.IndexAny(bare, "=:")

		switch {
		case bare == "":
			lineBreaks += "\n"
			continue
		case bare[0] == '#' || bare[0] == ';':
			continue
		case key != "" && indent > keyIndent:
			section.Set(key, value.Str(value.Text(section.At(key))+lineBreaks+bare))
		case isHeading && !sections.Has(name):
			section, key = value.NewDict(), ""
			sections.Set(name, section)
		case !isHeading && section != nil && at > 0:
			key, keyIndent = strings.ToLower(strings.TrimSpace(bare[:at])), indent
			if section.Has(key) {
				return nil, fmt.Errorf("line %d repeats an option, and a merge would keep only one", number+1)
			}
			section.Set(key, value.Str(strings.TrimSpace(bare[at+1:])))
		default:
			return nil, fmt.Errorf("line %d is neither a new section nor a setting within one", number+1)
		}
		lineBreaks = "\n"
	}

	return sections, nil
}

func writePairs(_ *function.Call, data value.Value, options *value.Dict) (string, error) {
	pairs, _ := value.Sequence(data)
	dict, isDict := data.(*value.Dict)
	for key, v := range dict.All() {
		pairs = append(pairs, value.Tuple{key, v})
	}
	errShape := errors.New("keyvalue needs a dictionary, or a list of pairs")
	if !isDict && len(pairs) == 0 {
		return "", errShape
	}

	separator := value.Text(option(options, "separator", value.Str("=")))
	quoting := value.Truth(options.At("quoting"))
	var lines []string
	for _, item := range pairs {
		pair := textsOf(item)
		if len(pair) != 2 {
			return "", errShape
		}

		key, text := pair[0], pair[1]
		if quoting {
			text = shellescape.Quote(text)
		}
		// A line break at the end of a value only adds a blank line.
		spills := !quoting && strings.ContainsAny(strings.TrimRight(text, "\r\n"), "\r\n")
		if spills || strings.ContainsAny(key, "\r\n") {
			return "", fmt.Errorf("the key %q and its value must each be one line", key)
		}
		lines = append(lines, key+separator+text)
	}
	return strings.Join(lines, value.Text(option(options, "line_ending", value.Str(textedit.Newline(""))))), nil
}

func readPairs(text string, options *value.Dict) (value.Value, error) {
	pairs := value.NewDict()
	for number, line := range textedit.Split(text) {
		if line == "" {
			continue
		}
		key, setting, found := strings.Cut(line, value.Text(option(options, "separator", value.Str("="))))
		if !found {
			return nil, fmt.Errorf("line %d has no separator", number+1)
		}
		if pairs.Has(key) {
			return nil, fmt.Errorf("line %d repeats a key, and a merge would keep only one", number+1)
		}

		// For reading, quoting=False means to take the quotes off.
		words, _ := Words(value.Str(setting))
		if len(words) == 1 && value.Equal(options.At("quoting"), value.False) {
			setting = words[0]
		}
		pairs.Set(key, value.Str(setting))
	}

	return pairs, nil
}

func normalizePairs(data *value.Dict) *value.Dict {
	pairs := value.NewDict()
	for key, v := range data.All() {
		pairs.Set(value.Text(key), value.Str(value.Text(v)))
	}
	return pairs
}
