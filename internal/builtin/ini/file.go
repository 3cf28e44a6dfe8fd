package ini

import (
	"fmt"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/textedit"
	"github.com/brinemesh/brine/internal/lang/initext"
	"github.com/brinemesh/brine/internal/lang/value"
)

// File is an ini file. An edit rewrites only the lines that it concerns. The
// section with the empty name holds the options above the first heading.
type File struct {
	separator string
	items     []item
}

// lines returns the file's text. An option of several lines is one item.
func (f *File) lines() []string {
	var lines []string
	for _, it := range f.items {
		lines = append(lines, it.text)
	}
	return lines
}

// Options returns a section's options. Of a repeated one, the last counts.
func (f *File) Options(section string) *value.Dict {
	options := value.NewDict()
	for _, it := range f.items {
		if it.section == section && it.key != "" {
			options.Set(it.key, value.Str(it.value))
		}
	}
	return options
}

func (f *File) has(section string) bool {
	return slices.ContainsFunc(f.items, func(it item) bool { return it.heading && it.section == section })
}

// RemoveOption returns the value that the option had, or None.
func (f *File) RemoveOption(section, key string) (value.Value, error) {
	if err := f.checkExtent(section, key); err != nil {
		return nil, err
	}
	old := f.Options(section).At(key)
	f.items = slices.DeleteFunc(f.items, isOption(section, key))
	return old, nil
}

func isOption(section, key string) func(item) bool {
	return func(it item) bool { return it.section == section && it.key == key && key != "" }
}

// checkExtent refuses to drop an option's further lines if they may be other options.
func (f *File) checkExtent(section, key string) error {
	named := isOption(section, key)
	if slices.ContainsFunc(f.items, func(it item) bool { return named(it) && it.ambiguous }) {
		return fmt.Errorf("the lines that are indented below the option '%s' may be its value, "+
			"or options of their own: indent the options alike, or set a value of several lines", key)
	}
	return nil
}

// RemoveSection returns the options that the section had, or None if there was no such section.
func (f *File) RemoveSection(section string) value.Value {
	if !f.has(section) {
		return value.None
	}
	old := f.Options(section)

	// The comments right above another heading are about that section.
	above := ""
	for i, it := range slices.Backward(f.items) {
		switch {
		case it.heading:
			above = it.section
		case above != "" && it.section == section && initext.IsComment(strings.TrimSpace(it.text)):
			f.items[i].section = above
		default:
			above = ""
		}
	}
	f.items = slices.DeleteFunc(f.items, func(it item) bool { return it.section == section })
	return old
}

// difference describes a change as Salt does.
func difference(before, after value.Value) *value.Dict {
	return value.NewDict().Set("before", before).Set("after", after)
}

// Update sets sections, given as dictionaries, and options outside any. It returns the changes.
func (f *File) Update(wanted *value.Dict) (*value.Dict, error) {
	changes := value.NewDict()
	for key, v := range wanted.All() {
		name := value.Text(key)
		options, isSection := v.(*value.Dict)

		var err error
		if isSection {
			err = f.updateSection(name, options, changes)
		} else {
			err = f.set("", name, v, changes)
		}
		if err != nil {
			return nil, err
		}
	}

	return changes, nil
}

// updateSection sets the options of a section, which it adds if need be, and notes that in changes.
func (f *File) updateSection(section string, options, changes *value.Dict) error {
	isNew := section != "" && !f.has(section)
	if isNew {
		if err := f.addSection(section); err != nil {
			return err
		}
	}

	changed := value.NewDict()
	for key, v := range options.All() {
		if err := f.set(section, value.Text(key), v, changed); err != nil {
			return err
		}
	}

	switch {
	case isNew:
		changes.Set(section, difference(value.None, f.Options(section)))
	case changed.Len() > 0:
		changes.Set(section, changed)
	}
	return nil
}

func (f *File) addSection(section string) error {
	if reread, _ := initext.Heading("[" + section + "]"); reread != section {
		return function.BadArgument("the section '%s' cannot be written: its name would end early", section)
	}

	// A blank line goes above the heading.
	if n := len(f.items); n > 0 && strings.TrimSpace(f.items[n-1].text) != "" {
		f.items = append(f.items, item{section: f.items[n-1].section})
	}
	f.items = append(f.items, item{text: "[" + section + "]", section: section, heading: true})
	return function.CheckLine("a section's name", section)
}

// set gives an option a value, and notes in changes if it had another.
func (f *File) set(section, key string, v value.Value, changes *value.Dict) error {
	// A line break at the start stays: it makes the value begin on the second line.
	text := strings.TrimLeft(textedit.Unix(value.Text(v)), " \t")
	text = strings.TrimRight(text, " \t\r\n")

	// Further lines stand as far in from their option as they were given.
	at, replace, indent := f.placeFor(section, key)
	indented := strings.ReplaceAll(text, "\n", "\n"+indent)
	old := f.Options(section).At(key)
	if value.Equal(old, value.Str(text)) || value.Equal(old, value.Str(indented)) {
		return nil
	}

	line := indent + key + f.spacedSeparator() + indented
	_, isNested := v.(*value.Dict)
	if isNested || !f.readsAsOption(line, key) {
		return function.BadArgument("the option '%s' cannot be written: it needs a plain name, and a value whose "+
			"further lines are indented. If those look like options, start the value on the second line", key)
	}
	if !strings.Contains(text, "\n") {
		if err := f.checkExtent(section, key); err != nil {
			return err
		}
	}

	// The old line may be a comment. Marked as the option, it goes along with any repeats.
	if replace {
		f.items[at] = item{key: key, section: section}
		f.items = slices.DeleteFunc(f.items, isOption(section, key))
	}
	f.items = slices.Insert(f.items, at, item{text: line, section: section, key: key, value: indented})
	changes.Set(key, difference(old, value.Str(text)))
	return nil
}

// spacedSeparator returns the separator as it is written.
func (f *File) spacedSeparator() string {
	if strings.TrimSpace(f.separator) == "" {
		return f.separator
	}
	return " " + f.separator + " "
}

// readsAsOption reports whether text would be read back as the option key, and as nothing else.
func (f *File) readsAsOption(text, key string) bool {
	if key == "" || strings.ContainsAny(text, "\r\x00") {
		return false
	}

	reread := File{separator: f.separator}
	reread.read(strings.Split(text, "\n"))
	return len(reread.items) == 1 && reread.items[0].key == key
}

// placeFor finds an option's own line, else one on which it is commented out,
// else the end of the section's options. The indent is that of its neighbours.
func (f *File) placeFor(section, key string) (at int, replace bool, indent string) {
	commented, indentThere := -1, ""
	for i, it := range f.items {
		switch {
		case it.section != section:
		case it.key == key:
			return i, true, indentOf(it.text)
		case it.key != "":
			at, indent = i+1, indentOf(it.text)
		case it.heading:
			at = i + 1
		case commented < 0 && f.commentsOut(it.text, key):
			commented, indentThere = i, indent
		}
	}
	if commented >= 0 {
		return commented, true, indentThere
	}

	// An option outside any section goes below the comments that open the file.
	for section == "" && at < len(f.items) && f.items[at].section == "" && strings.TrimSpace(f.items[at].text) != "" {
		at++
	}
	return at, false, indent
}

// commentsOut reports whether a line is such as "#key = 1". With a space after the mark, it is taken for prose.
func (f *File) commentsOut(line, key string) bool {
	rest := strings.TrimLeft(line, "#")
	name, _ := f.cut(rest)
	return rest != line && indentOf(rest) == "" && name == key
}
