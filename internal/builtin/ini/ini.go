// Package ini reads and edits files of sections and options.
package ini

import (
	"cmp"

	"github.com/brinemesh/brine/internal/builtin/internal/private"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/fileops"
	"github.com/brinemesh/brine/internal/host/linefile"
	"github.com/brinemesh/brine/internal/lang/value"
)

var functions = []function.Function{
	{
		Name: "ini.get_ini", Run: function.With(getAll), ReadOnly: true,
		Doc: "Return all the sections and options of a file.",
	},
	{Name: "ini.get_option", Run: function.With(getOption), ReadOnly: true, Doc: "Return an option's value, or None."},
	{Name: "ini.get_section", Run: function.With(getSection), ReadOnly: true, Doc: "Return the options of a section."},
	{
		Name: "ini.remove_option", Run: function.With(removeOption),
		Doc: "Remove an option, and return the value that it had.",
	},
	{
		Name: "ini.remove_section", Run: function.With(removeSection),
		Doc: "Remove a section, and return the options that it had.",
	},
	{
		Name: "ini.set_option", Run: function.With(setOptions),
		Doc: "Set options, given by section, and return the changes.",
	},
}

type fileArg struct {
	Path string `arg:"file_name" doc:"the file"`
}

type sectionArg struct {
	Section string `arg:"section" doc:"the section; None stands for the options above the first heading"`
}

type optionArg struct {
	Option string `arg:"option" doc:"the option's name"`
}

type separatorArg struct {
	Separator string `arg:"separator==" doc:"what stands between an option and its value"`
}

func (a separatorArg) parse(lines []string) *File {
	f := &File{separator: a.Separator}
	f.read(lines)
	return f
}

func (a separatorArg) check() error {
	if a.Separator == "" {
		return function.BadArgument("separator must not be empty")
	}
	return nil
}

// load reads a file. A missing one is empty.
func (a separatorArg) load(path string) (*File, error) {
	if err := a.check(); err != nil {
		return nil, err
	}
	lines, err := linefile.Lines(path)
	if err != nil {
		return nil, err
	}
	return a.parse(lines), nil
}

// editArgs end the arguments of all that changes a file.
type editArgs struct {
	separatorArg

	_ function.KeywordsOnly
	private.ShowArg
}

// An edit changes a File in memory, and returns what it changed.
type edit func(*File) (value.Value, error)

// A lineEditor passes a file's lines through change, as the functions of package linefile do.
type lineEditor func(path string, change func(lines []string) []string) (bool, error)

// apply makes an edit and stores the file. It returns the changes, without their values if those must not be shown.
func (a editArgs) apply(c *function.Call, path string, change edit) (value.Value, error) {
	return a.through(c, path, change, func(path string, change func([]string) []string) (bool, error) {
		return linefile.Change(c.Ctx, c.LockDir(), path, change)
	})
}

// preview returns what apply would. It only reads.
func (a editArgs) preview(c *function.Call, path string, change edit) (value.Value, error) {
	return a.through(c, path, change, linefile.WouldChange)
}

// through makes an edit on the lines that editLines supplies.
func (a editArgs) through(c *function.Call, path string, change edit, editLines lineEditor) (value.Value, error) {
	if err := a.check(); err != nil {
		return nil, err
	}

	var changes value.Value
	var refusal error
	_, err := editLines(path, func(lines []string) []string {
		f := a.parse(lines)
		changes, refusal = change(f)
		if refusal != nil {
			return lines
		}
		return f.lines()
	})
	if err := cmp.Or(refusal, err); err != nil {
		return nil, err
	}

	if placeholder := a.Visibility().Placeholder(c, path, fileops.Perms{}); placeholder != "" {
		return private.Values(changes, placeholder), nil
	}
	return changes, nil
}

type getAllArgs struct {
	fileArg
	separatorArg
}

func getAll(_ *function.Call, a getAllArgs) (value.Value, error) {
	f, err := a.load(a.Path)
	if err != nil {
		return nil, err
	}

	// The options above the first heading stand beside the sections.
	all := value.NewDict()
	sections := map[string]*value.Dict{"": all}
	for _, it := range f.items {
		if sections[it.section] == nil {
			sections[it.section] = value.NewDict()
			all.Set(it.section, sections[it.section])
		}
		if it.key != "" {
			sections[it.section].Set(it.key, value.Str(it.value))
		}
	}
	return all, nil
}

type getOptionArgs struct {
	fileArg
	sectionArg
	optionArg
	separatorArg
}

func getOption(_ *function.Call, a getOptionArgs) (value.Value, error) {
	f, err := a.load(a.Path)
	if err != nil {
		return nil, err
	}
	return f.Options(a.Section).At(a.Option), nil
}

type getSectionArgs struct {
	fileArg
	sectionArg
	separatorArg
}

func getSection(_ *function.Call, a getSectionArgs) (value.Value, error) {
	f, err := a.load(a.Path)
	if err != nil {
		return nil, err
	}
	return f.Options(a.Section), nil
}

type removeOptionArgs struct {
	fileArg
	sectionArg
	optionArg
	editArgs
}

func removeOption(c *function.Call, a removeOptionArgs) (value.Value, error) {
	return a.apply(c, a.Path, func(f *File) (value.Value, error) { return f.RemoveOption(a.Section, a.Option) })
}

type removeSectionArgs struct {
	fileArg
	Section string `arg:"section" doc:"the section"`
	editArgs
}

func removeSection(c *function.Call, a removeSectionArgs) (value.Value, error) {
	return a.apply(c, a.Path, func(f *File) (value.Value, error) { return f.RemoveSection(a.Section), nil })
}

type optionsArg struct {
	Sections *value.Dict `arg:"sections=None" doc:"the options of each section; a key whose value is no dictionary is an option above the first heading"`
}

type setOptionsArgs struct {
	fileArg
	optionsArg
	editArgs
}

func setOptions(c *function.Call, a setOptionsArgs) (value.Value, error) {
	return a.apply(c, a.Path, func(f *File) (value.Value, error) { return f.Update(a.Sections) })
}
