package ini

import (
	"slices"

	"github.com/brinemesh/brine/internal/builtin/file"
	"github.com/brinemesh/brine/internal/builtin/internal/rehearse"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/state"
)

var stateFunctions = []state.Function{
	{Name: "ini.options_present", Params: "name:str, sections:dict=None, separator:str='=', strict:bool=False, *, " + file.ShowParam, OldPlan: editingState(optionsPresent),
		Doc: "Keep options, given by section, in a file.\n\nA key whose value is no dictionary is an option above the first heading. strict removes the other options there, and in the sections named."},
	{Name: "ini.options_absent", Params: "name:str, sections:dict=None, separator:str='=', *, " + file.ShowParam, OldPlan: editingState(optionsAbsent), Doc: "Keep options, listed by section, out of a file."},
	{Name: "ini.sections_present", Params: "name:str, sections=None, separator:str='=', *, " + file.ShowParam, OldPlan: editingState(sectionsPresent), Doc: "Keep sections in a file, adding those that it lacks without options."},
	{Name: "ini.sections_absent", Params: "name:str, sections=None, separator:str='=', *, " + file.ShowParam, OldPlan: editingState(sectionsAbsent), Doc: "Keep sections, with all their options, out of a file."},
}

func editingState(change func(*state.Call, *File) (*value.Dict, error)) state.OldPlanner {
	return func(c *state.Call) (state.Plan, error) {
		var changes *value.Dict
		plan, err := rehearse.Plan(c.Str("name"), "changed", func(dry bool) (*value.Dict, error) {
			err := Edit(c.Str("name"), c.Str("separator"), dry, func(f *File) (err error) {
				changes, err = change(c, f)
				return err
			})
			if err == nil {
				changes, _ = Shown(&c.Call, c.Str("name"), changes).(*value.Dict)
			}
			return rehearse.Unless(err, changes)
		})
		if plan.Apply != nil {
			plan.Comment += " at " + value.Repr(value.NewList(changes.Keys()...))
		}
		return plan, err
	}
}

func optionsPresent(c *state.Call, f *File) (*value.Dict, error) {
	sections := c.Dict("sections")
	changes, err := f.Update(sections)
	if err != nil || !c.Bool("strict") || sections.Len() == 0 {
		return changes, err
	}

	removed, err := prune(f, "", sections)
	if err != nil {
		return nil, err
	}
	changes.Update(removed)

	for key, v := range sections.All() {
		options, isSection := v.(*value.Dict)
		if !isSection {
			continue
		}
		removed, err := prune(f, value.Text(key), options)
		if err != nil {
			return nil, err
		}
		if removed.Len() > 0 {
			value.Merge(changes, value.NewDict().Set(value.Text(key), removed), false)
		}
	}
	return changes, nil
}

// prune removes the options of a section that are not wanted, and returns the changes.
func prune(f *File, section string, wanted *value.Dict) (*value.Dict, error) {
	kept, removed := names(wanted), value.NewDict()
	for _, name := range names(f.Options(section)) {
		if slices.Contains(kept, name) {
			continue
		}
		old, err := f.RemoveOption(section, name)
		if err != nil {
			return nil, err
		}
		removed.Set(name, Difference(old, value.None))
	}
	return removed, nil
}

// names reads a list, a dictionary's keys, or one name.
func names(v value.Value) (texts []string) {
	items, isList := value.Sequence(v)
	if dict, ok := v.(*value.Dict); ok {
		items = dict.Keys()
	} else if !isList && !value.IsNone(v) {
		items = []value.Value{v}
	}
	for _, item := range items {
		texts = append(texts, value.Text(item))
	}
	return texts
}

func optionsAbsent(c *state.Call, f *File) (*value.Dict, error) {
	changes := value.NewDict()
	for key, options := range c.Dict("sections").All() {
		section, removed := value.Text(key), value.NewDict()
		for _, option := range names(options) {
			old, err := f.RemoveOption(section, option)
			if err != nil {
				return nil, err
			}
			if !value.IsNone(old) {
				changes.Set(section, removed.Set(option, old))
			}
		}

		if _, isList := value.Sequence(options); !isList {
			old, err := f.RemoveOption("", section)
			if err != nil {
				return nil, err
			}
			if !value.IsNone(old) {
				changes.Set(section, old)
			}
		}
	}
	return changes, nil
}

func sectionsPresent(c *state.Call, f *File) (*value.Dict, error) {
	wanted := value.NewDict()
	for _, section := range names(c.Value("sections")) {
		wanted.Set(section, value.NewDict())
	}
	return f.Update(wanted)
}

func sectionsAbsent(c *state.Call, f *File) (*value.Dict, error) {
	changes := value.NewDict()
	for _, section := range names(c.Value("sections")) {
		if old := f.RemoveSection(section); !value.IsNone(old) {
			changes.Set(section, old)
		}
	}
	return changes, nil
}
