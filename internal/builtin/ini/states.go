package ini

import (
	"slices"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/state"
)

var stateFunctions = []state.Function{
	{
		Name: "ini.options_present",
		Plan: state.With(optionsPresent, function.Positional("name", "sections", "separator", "strict")),
		Doc:  "Keep options, given by section, in a file.",
	},
	{
		Name: "ini.options_absent", Plan: state.With(optionsAbsent),
		Doc: "Keep options, listed by section, out of a file.",
	},
	{
		Name: "ini.sections_present", Plan: state.With(sectionsPresent),
		Doc: "Keep sections in a file, adding those that it lacks without options.",
	},
	{
		Name: "ini.sections_absent", Plan: state.With(sectionsAbsent),
		Doc: "Keep sections, with all their options, out of a file.",
	},
}

type nameArg struct {
	Name string `arg:"name" doc:"the file"`
}

// plan returns the plan of a state that makes one edit. As in Salt, a test reports no changes.
func (a editArgs) plan(c *state.Call, path string, change func(*File) (*value.Dict, error)) (state.Plan, error) {
	asEdit := func(f *File) (value.Value, error) { return change(f) }
	unchanged := state.Unchanged(path + " needs no change")

	previewed, err := a.preview(&c.Call, path, asEdit)
	if err != nil {
		return state.Plan{}, err
	}
	predicted, _ := previewed.(*value.Dict)
	if predicted.Len() == 0 {
		return unchanged, nil
	}

	comment := path + " would be changed at " + value.Repr(value.NewList(predicted.Keys()...))
	return state.Change(comment, nil, func() (state.Report, error) {
		// The edit is made afresh under the lock, so it keeps what another job has changed since.
		applied, err := a.apply(&c.Call, path, asEdit)
		made, _ := applied.(*value.Dict)
		if made.Len() == 0 {
			return unchanged.Report, err
		}
		return state.Done(path+" was changed", made), nil
	}), nil
}

type optionsPresentArgs struct {
	nameArg
	optionsArg
	Strict bool `arg:"strict=False" doc:"remove the other options of the sections named, and those above the first heading"`
	editArgs
}

func optionsPresent(c *state.Call, a optionsPresentArgs) (state.Plan, error) {
	return a.plan(c, a.Name, func(f *File) (*value.Dict, error) {
		changes, err := f.Update(a.Sections)
		if err != nil || !a.Strict || a.Sections.Len() == 0 {
			return changes, err
		}

		err = pruneAll(f, a.Sections, changes)
		return changes, err
	})
}

// pruneAll removes the unwanted options of the named sections and above the first heading, and adds them to changes.
func pruneAll(f *File, sections, changes *value.Dict) error {
	removed, err := prune(f, "", sections)
	if err != nil {
		return err
	}
	changes.Update(removed)

	for key, v := range sections.All() {
		options, isSection := v.(*value.Dict)
		if !isSection {
			continue
		}

		removed, err := prune(f, value.Text(key), options)
		if err != nil {
			return err
		}
		if removed.Len() > 0 {
			value.Merge(changes, value.NewDict().Set(value.Text(key), removed), false)
		}
	}
	return nil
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
		removed.Set(name, difference(old, value.None))
	}

	return removed, nil
}

// names reads a list, a dictionary's keys, or one name.
func names(v value.Value) []string {
	if dict, ok := v.(*value.Dict); ok {
		v = value.NewList(dict.Keys()...)
	}
	return value.Texts(v)
}

type optionsAbsentArgs struct {
	nameArg
	Sections *value.Dict `arg:"sections=None" doc:"the options to remove from each section; a key without a list also names an option above the first heading"`
	editArgs
}

func optionsAbsent(c *state.Call, a optionsAbsentArgs) (state.Plan, error) {
	return a.plan(c, a.Name, a.removeFrom)
}

func (a optionsAbsentArgs) removeFrom(f *File) (*value.Dict, error) {
	changes := value.NewDict()
	for key, options := range a.Sections.All() {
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

		// A key without a list also names an option above the first heading.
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

type sectionsArgs struct {
	nameArg
	Sections value.Value `arg:"sections=None" doc:"the names of the sections"`
	editArgs
}

func sectionsPresent(c *state.Call, a sectionsArgs) (state.Plan, error) {
	wanted := value.NewDict()
	for _, section := range names(a.Sections) {
		wanted.Set(section, value.NewDict())
	}
	return a.plan(c, a.Name, func(f *File) (*value.Dict, error) { return f.Update(wanted) })
}

func sectionsAbsent(c *state.Call, a sectionsArgs) (state.Plan, error) {
	return a.plan(c, a.Name, func(f *File) (*value.Dict, error) {
		changes := value.NewDict()
		for _, section := range names(a.Sections) {
			if old := f.RemoveSection(section); !value.IsNone(old) {
				changes.Set(section, old)
			}
		}
		return changes, nil
	})
}
