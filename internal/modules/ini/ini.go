// Package ini reads and edits files of sections and options.
package ini

import (
	"github.com/brinemesh/brine/internal/fileops"
	"github.com/brinemesh/brine/internal/module"
	"github.com/brinemesh/brine/internal/modules/file"
	"github.com/brinemesh/brine/internal/private"
	"github.com/brinemesh/brine/internal/value"
)

const (
	separator = ", separator:str='='"
	editing   = separator + ", *, " + file.ShowParam
)

// Functions is the ini module.
var Functions = []module.Function{
	{Name: "ini.get_ini", Params: "file_name:str" + separator, ReadOnly: true, Run: onFile(getAll), Doc: "Return all the sections and options of a file."},
	{Name: "ini.get_option", Params: "file_name:str, section:str, option:str" + separator, ReadOnly: true, Run: onFile(getOption), Doc: "Return an option's value, or None.\n\nA section of None stands for the options above the first heading."},
	{Name: "ini.get_section", Params: "file_name:str, section:str" + separator, ReadOnly: true, Run: onFile(getSection), Doc: "Return the options of a section."},
	{Name: "ini.remove_option", Params: "file_name:str, section:str, option:str" + editing, Run: changing(removeOption), Doc: "Remove an option, and return the value that it had."},
	{Name: "ini.remove_section", Params: "file_name:str, section:str" + editing, Run: changing(removeSection), Doc: "Remove a section, and return the options that it had."},
	{Name: "ini.set_option", Params: "file_name:str, sections:dict=None" + editing, Run: changing(setOptions), Doc: "Set options, given by section, and return the changes."},
}

func onFile(act func(*module.Call, *File) (value.Value, error)) func(*module.Call) (value.Value, error) {
	return func(c *module.Call) (value.Value, error) {
		result := value.None
		err := Edit(c.Str("file_name"), c.Str("separator"), false, func(f *File) (err error) {
			result, err = act(c, f)
			return err
		})
		return result, err
	}
}

func changing(act func(*module.Call, *File) (value.Value, error)) func(*module.Call) (value.Value, error) {
	return func(c *module.Call) (value.Value, error) {
		changes, err := onFile(act)(c)
		return Shown(c, c.Str("file_name"), changes), err
	}
}

// Shown returns the changes to a file, without their values if those must not be shown.
func Shown(c *module.Call, path string, changes value.Value) value.Value {
	if standIn := file.StandIn(c, path, fileops.Perms{}); standIn != "" {
		return private.Values(changes, standIn)
	}
	return changes
}

func getAll(_ *module.Call, f *File) (value.Value, error) {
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

func getOption(c *module.Call, f *File) (value.Value, error) {
	return f.Options(c.Str("section")).At(c.Str("option")), nil
}

func getSection(c *module.Call, f *File) (value.Value, error) {
	return f.Options(c.Str("section")), nil
}

func removeOption(c *module.Call, f *File) (value.Value, error) {
	return f.RemoveOption(c.Str("section"), c.Str("option"))
}

func removeSection(c *module.Call, f *File) (value.Value, error) {
	return f.RemoveSection(c.Str("section")), nil
}

func setOptions(c *module.Call, f *File) (value.Value, error) { return f.Update(c.Dict("sections")) }
