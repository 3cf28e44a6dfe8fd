package grains

import (
	"errors"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/glob"
	"github.com/brinemesh/brine/internal/lang/value"
)

type filterByArgs struct {
	Table *value.Dict `arg:"lookup_dict" doc:"the table, whose keys are globs"`
	Grain string      `arg:"grain=os_family" doc:"the grain, or a path into one; of a list, each item is tried in turn"`
	Filter
}

func filterBy(c *function.Call, a filterByArgs) (value.Value, error) {
	return a.Pick(a.Table, lookup(c, a.Grain, ":", value.NewList()))
}

// Filter holds the arguments that grains.filter_by and pillar.filter_by share.
type Filter struct {
	Merge   value.Value `arg:"merge=None" doc:"a dictionary to lay over the chosen entry"`
	Default value.Value `arg:"default=default" doc:"the key of the entry to use if none fits"`
	Base    value.Value `arg:"base=None" doc:"the key of an entry to lay the chosen one over"`
}

// Pick returns the entry of a table whose key fits subject, or one of its items if it is a list.
func (f Filter) Pick(table *value.Dict, subject value.Value) (value.Value, error) {
	entry := firstMatch(table, subject)
	if value.IsNone(entry) {
		entry, _ = table.Lookup(f.Default)
	}

	entry, err := f.overBase(table, entry)
	if err != nil {
		return nil, err
	}
	if !value.Truth(f.Merge) {
		return entry, nil
	}

	if value.IsNone(entry) {
		entry = value.NewDict()
	}

	// Formulas rely on this changing the table's own entry.
	return overlay(entry, value.Clone(f.Merge))
}

// overBase lays an entry over the table's base entry, if there is one.
func (f Filter) overBase(table *value.Dict, entry value.Value) (value.Value, error) {
	base, found := table.Lookup(f.Base)
	if !found || value.IsNone(f.Base) {
		return entry, nil
	}
	if value.IsNone(entry) {
		return base, nil
	}

	if _, isDict := base.(*value.Dict); !isDict {
		return entry, nil
	}
	return overlay(value.Clone(base), entry)
}

func overlay(under, over value.Value) (value.Value, error) {
	dst, dstOK := under.(*value.Dict)
	src, srcOK := over.(*value.Dict)
	if !dstOK || !srcOK {
		return nil, errors.New("filter_by can only combine dictionaries: check base, merge and the chosen entry")
	}
	return value.Merge(dst, src, false), nil
}

func firstMatch(table *value.Dict, subject value.Value) value.Value {
	candidates := []value.Value{subject}
	if list, ok := subject.(*value.List); ok {
		candidates = list.Items
	}

	for _, candidate := range candidates {
		for key, entry := range table.All() {
			if !glob.Match(value.Text(key), value.Text(candidate)) {
				continue
			}

			// An entry that is None passes the choice on to the next candidate.
			if value.IsNone(entry) {
				break
			}
			return entry
		}
	}
	return value.None
}
