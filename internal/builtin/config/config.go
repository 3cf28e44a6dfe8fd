// Package config looks a key up in the settings, the grains and the pillar.
package config

import (
	"cmp"
	"errors"
	"iter"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/glob"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/pillar"
)

var functions = []function.Function{
	{Name: "config.get", ReadOnly: true, OldRun: get,
		Params: "key:str, default='', delimiter:str=':', merge:str=None, omit_opts:bool=False, omit_pillar:bool=False, omit_master:bool=False, omit_grains:bool=False",
		Doc:    "Return the value at a path in the settings, else the grains, else the pillar.\n\nmerge=recurse or merge=overwrite combines all three."},
	{Name: "config.option", ReadOnly: true, OldRun: option,
		Params: "value:str, default=None, omit_opts:bool=False, omit_grains:bool=False, omit_pillar:bool=False, omit_master:bool=False, omit_all:bool=False, wildcard:bool=False",
		Doc:    "Return a top-level key of the settings, else the grains, else the pillar.\n\nWith wildcard, it returns every key that fits a glob."},
	{Name: "config.merge", Params: "value:str, default='', omit_opts:bool=False, omit_master:bool=False, omit_pillar:bool=False", ReadOnly: true, OldRun: merge,
		Doc: "Return a top-level key, with its lists or dictionaries in the settings and the pillar combined."},
	{Name: "config.items", ReadOnly: true, OldRun: items, Doc: "Return every setting."},
	{Name: "config.dot_vals", Params: "value:str", ReadOnly: true, OldRun: dotVals, Doc: "Return the settings whose names start with a word and a dot."},
	{Name: "config.backup_mode", Params: "backup=''", ReadOnly: true, OldRun: backupMode, Doc: "Return the given backup mode, or else the configured one."},
	{Name: "config.manage_mode", Params: "mode:str", ReadOnly: true, OldRun: manageMode, Doc: "Return a file mode as four digits."},
	{Name: "config.valid_fileproto", Params: "uri:str", ReadOnly: true, OldRun: validFileproto, Doc: "Report whether a source has one of Salt's URL schemes."},
}

// sources yields the named places that the call does not omit. It fetches the
// pillar only on reaching it, and leaves a failure in *err.
func sources(c *function.Call, err *error, names ...string) iter.Seq[*value.Dict] {
	omits := func(name string) bool { return c.Declares("omit_"+name) && c.Bool("omit_"+name) }
	return func(yield func(*value.Dict) bool) {
		for _, name := range names {
			var source *value.Dict
			switch {
			case name == "defaults":
				source, *err = function.Remember(c, defaultsKey{}, readDefaults)
			case omits(name) || omits("all"):
				continue
			case name == "opts":
				source, *err = settings(c)
			case name == "grains":
				source = c.Grains()
			default:
				if source, *err = c.Pillar(); name == "master" {
					source, _ = source.At("master").(*value.Dict)
				}
			}
			if *err != nil || source != nil && !yield(source) {
				return
			}
		}
	}
}

// settings adds the grains or the pillar, as Salt's opts hold them, if the call looks there.
func settings(c *function.Call) (*value.Dict, error) {
	if !c.Declares("key") {
		return c.Opts(), nil
	}

	switch top, _, _ := strings.Cut(c.Str("key"), cmp.Or(c.Str("delimiter"), ":")); top {
	case "grains":
		return value.NewDict().Set(top, c.Grains()), nil
	case "pillar":
		held, err := c.Pillar()
		return value.NewDict().Set(top, held), err
	}
	return c.Opts(), nil
}

func get(c *function.Call) (_ value.Value, err error) {
	places := sources(c, &err, "opts", "grains", "pillar", "master", "defaults")
	delimiter := cmp.Or(c.Str("delimiter"), ":")
	if c.Has("merge") {
		top, _, _ := strings.Cut(c.Str("key"), delimiter)
		merged := value.NewDict()
		for _, source := range slices.Backward(slices.Collect(places)) {
			if v, ok := source.Get(top); ok {
				pillar.Merge(merged, value.NewDict().Set(top, value.Clone(v)), c.Str("merge"), value.Truth(c.Env.Opts.At("pillar_merge_lists")))
			}
		}
		places = slices.Values([]*value.Dict{merged})
	}
	for source := range places {
		if found, ok := value.Traverse(source, c.Str("key"), delimiter); ok {
			if text, isText := found.(value.Str); isText && strings.HasPrefix(string(text), "sdb://") {
				return nil, errors.New("the value is an sdb:// address, and brine does not implement sdb")
			}
			return found, err
		}
	}
	return c.Value("default"), err
}

func option(c *function.Call) (_ value.Value, err error) {
	fitting := value.NewDict()
	for source := range sources(c, &err, "opts", "grains", "pillar", "master", "defaults") {
		if !c.Bool("wildcard") {
			if found, ok := source.Get(c.Str("value")); ok {
				return found, nil
			}
			continue
		}
		for key, v := range source.All() {
			if name := value.Text(key); glob.Match(c.Str("value"), name) && !fitting.Has(name) {
				fitting.Set(name, v)
			}
		}
	}
	switch {
	case fitting.Len() == 0 && c.Has("default"):
		return c.Value("default"), err
	case c.Bool("wildcard"):
		return fitting, err
	}
	return value.Str(""), err
}

func merge(c *function.Call) (_ value.Value, err error) {
	merged := value.None
	for source := range sources(c, &err, "opts", "master", "pillar") {
		next := source.At(c.Str("value"))
		switch first := merged.(type) {
		case value.NoneType:
			merged = next
		case *value.Dict:
			if more, ok := next.(*value.Dict); ok {
				merged = more.Copy().Update(first)
			}
		case *value.List:
			if more, ok := value.Sequence(next); ok {
				merged = value.NewList(slices.Concat(first.Items, more)...)
			}
		}
	}
	if err != nil || !value.IsNone(merged) {
		return merged, err
	}

	for defaults := range sources(c, &err, "defaults") {
		merged = defaults.At(c.Str("value"))
	}
	if value.IsNone(merged) {
		merged = c.Value("default")
	}
	return merged, err
}

func items(c *function.Call) (value.Value, error) { return c.Opts(), nil }

func dotVals(c *function.Call) (_ value.Value, err error) {
	found := value.NewDict()
	for source := range sources(c, &err, "master", "opts") {
		for key, v := range source.All() {
			if name := value.Text(key); strings.HasPrefix(name, c.Str("value")+".") {
				found.Set(name, v)
			}
		}
	}
	return found, err
}

func backupMode(c *function.Call) (value.Value, error) {
	if value.Truth(c.Value("backup")) {
		return c.Value("backup"), nil
	}
	return c.Invoke("config.option", []value.Value{value.Str("backup_mode")}, nil)
}

func manageMode(c *function.Call) (value.Value, error) {
	if !c.Has("mode") {
		return value.None, nil
	}
	digits := strings.TrimLeft(strings.Replace(strings.Trim(c.Str("mode"), "\"'"), "0o", "0", 1), "0")
	return value.Str(strings.Repeat("0", max(0, 4-len(digits))) + digits), nil
}

func validFileproto(c *function.Call) (value.Value, error) {
	scheme, _, found := strings.Cut(c.Str("uri"), ":")
	return value.Bool(found && slices.Contains([]string{"salt", "file", "http", "https", "ftp", "swift", "s3"}, strings.ToLower(scheme))), nil
}
