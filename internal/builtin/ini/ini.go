// Package ini reads and edits files of sections and options.
package ini

import (
	"github.com/brinemesh/brine/internal/builtin/file"
	"github.com/brinemesh/brine/internal/builtin/internal/private"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/fileops"
	"github.com/brinemesh/brine/internal/lang/value"
)

const (
	separator = ", separator:str='='"
	editing   = separator + ", *, " + file.ShowParam
)

var functions = []function.Function{
	{Name: "ini.get_ini", Params: "file_name:str" + separator, ReadOnly: true, OldRun: onFile(getAll), Doc: "Return all the sections and options of a file."},
	{Name: "ini.get_option", Params: "file_name:str, section:str, option:str" + separator, ReadOnly: true, OldRun: onFile(getOption), Doc: "Return an option's value, or None.\n\nA section of None stands for the options above the first heading."},
	{Name: "ini.get_section", Params: "file_name:str, section:str" + separator, ReadOnly: true, OldRun: onFile(getSection), Doc: "Return the options of a section."},
	{Name: "ini.remove_option", Params: "file_name:str, section:str, option:str" + editing, OldRun: changing(removeOption), Doc: "Remove an option, and return the value that it had."},
	{Name: "ini.remove_section", Params: "file_name:str, section:str" + editing, OldRun: changing(removeSection), Doc: "Remove a section, and return the options that it had."},
	{Name: "ini.set_option", Params: "file_name:str, sections:dict=None" + editing, OldRun: changing(setOptions), Doc: "Set options, given by section, and return the changes."},
}

func onFile(act func(*function.Call, *File) (value.Value, error)) func(*function.Call) (value.Value, error) {
	return func(c *function.Call) (value.Value, error) {
		result := value.None
		err := Edit(c.Str("file_name"), c.Str("separator"), false, func(f *File) (err error) {
			result, err = act(c, f)
			return err
		})
		return result, err
	}
}

func changing(act func(*function.Call, *File) (value.Value, error)) func(*function.Call) (value.Value, error) {
	return func(c *function.Call) (value.Value, error) {
		changes, err := onFile(act)(c)
		return Shown(c, c.Str("file_name"), changes), err
	}
}

// Shown returns the changes to a file, without their values if those must not be shown.
func Shown(c *function.Call, path string, changes value.Value) value.Value {
	if standIn := file.StandIn(c, path, fileops.Perms{}); standIn != "" {
		return private.Values(changes, standIn)
	}
	return changes
}

func getAll(_ *function.Call, f *File) (value.Value, error) {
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

func getOption(c *function.Call, f *File) (value.Value, error) {
	return f.Options(c.Str("section")).At(c.Str("option")), nil
}

func getSection(c *function.Call, f *File) (value.Value, error) {
	return f.Options(c.Str("section")), nil
}

func removeOption(c *function.Call, f *File) (value.Value, error) {
	return f.RemoveOption(c.Str("section"), c.Str("option"))
}

func removeSection(c *function.Call, f *File) (value.Value, error) {
	return f.RemoveSection(c.Str("section")), nil
}

func setOptions(c *function.Call, f *File) (value.Value, error) { return f.Update(c.Dict("sections")) }
