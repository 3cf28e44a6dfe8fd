package textedit

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Setting is a key and the value that it should have.
type Setting struct {
	Key, Value string
	// Note follows the new line in the report.
	Note string
}

// KeyValue sets keys in a file of one setting a line.
type KeyValue struct {
	Settings  []Setting
	Separator string
	// Count is how many lines may set each key; further ones are removed. Negative keeps all.
	Count int
	// Uncomment holds the characters that may stand before a key, and are then removed.
	Uncomment                    string
	IgnoreKeyCase, IgnoreValCase bool
	// Append or Prepend adds the keys that are missing.
	Append, Prepend bool
}

// Apply returns the edited text, and a report of the lines that went and came.
func (k KeyValue) Apply(text string) (edited, report string, err error) {
	if err := k.check(); err != nil {
		return "", "", err
	}

	var out, log strings.Builder
	newline := Newline(text)
	seen := make([]int, len(k.Settings))
	for line := range strings.Lines(text) {
		active := k.withoutPrefix(line)
		key, current, separated := strings.Cut(active, k.Separator)
		i := slices.IndexFunc(k.Settings, func(s Setting) bool { return same(s.Key, key, k.IgnoreKeyCase) })
		if !separated || i < 0 {
			out.WriteString(line)
			continue
		}

		setting, disabled := k.Settings[i], active != line
		surplus := k.Count >= 0 && seen[i] >= k.Count
		hasValue := same(strings.TrimSpace(current), strings.TrimSpace(setting.Value), k.IgnoreValCase)
		switch {
		case disabled && (surplus || k.Count < 0):
			// The line stays commented out, and does not count.
			out.WriteString(line)
			continue
		case surplus:
			log.WriteString("- " + chomp(line) + "\n")
		case !disabled && hasValue:
			out.WriteString(line)
		default:
			set := key + k.Separator + setting.Value
			end := line[len(chomp(line)):]
			out.WriteString(set + cmp.Or(end, newline))
			log.WriteString("- " + chomp(line) + "\n+ " + set + setting.Note + "\n")
		}
		seen[i]++
	}

	edited, report = k.addMissing(out.String(), log.String(), seen)
	return edited, report, nil
}

// withoutPrefix returns a line without what may stand before its key.
func (k KeyValue) withoutPrefix(line string) string {
	return strings.TrimLeft(line, cmp.Or(k.Uncomment, " \t"))
}

// check refuses a setting whose line would not read back as that setting alone.
func (k KeyValue) check() error {
	if k.Separator == "" || hasLineBreak(k.Separator) {
		return errors.New("separator must be one line, and not empty")
	}

	for _, s := range k.Settings {
		if hasLineBreak(s.Key + s.Value) {
			return fmt.Errorf("the key %q and its value must each be one line", s.Key)
		}

		reread, _, _ := strings.Cut(k.withoutPrefix(s.Key+k.Separator), k.Separator)
		if reread != s.Key {
			return fmt.Errorf(
				"the key %q holds the separator, or starts with a space or a character of uncomment", s.Key)
		}
	}
	return nil
}

// addMissing adds the settings that no line has, and extends the report. seen counts the lines of each setting.
func (k KeyValue) addMissing(text, log string, seen []int) (edited, report string) {
	var missing []string
	for i, setting := range k.Settings {
		if seen[i] == 0 && k.Count != 0 {
			missing = append(missing, setting.Key+k.Separator+setting.Value)
		}
	}

	switch {
	case len(missing) == 0:
	case k.Append:
		return Append(text, missing...), log + "- <EOF>\n+ " + strings.Join(missing, "\n+ ") + "\n+ <EOF>\n"
	case k.Prepend:
		slices.Reverse(missing) // each goes on top of the last
		return Prepend(text, missing...), "  <SOF>\n+ " + strings.Join(missing, "\n+ ") + "\n" + log
	}
	return text, log
}

func same(a, b string, ignoreCase bool) bool { return a == b || ignoreCase && strings.EqualFold(a, b) }
