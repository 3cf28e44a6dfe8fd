// Package config looks a key up in the settings, the grains and the pillar.
package config

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/glob"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/pillar"
)

var functions = []function.Function{
	{
		Name: "config.get", Run: function.With(get), ReadOnly: true,
		Doc: "Return the value at a path in the settings, else the grains, else the pillar.",
	},
	{
		Name: "config.option", Run: function.With(option), ReadOnly: true,
		Doc: "Return a top-level key of the settings, else the grains, else the pillar.",
	},
	{
		Name: "config.merge", Run: function.With(merge), ReadOnly: true,
		Doc: "Return a top-level key, with its lists or dictionaries in the settings and the pillar combined.",
	},
	{Name: "config.items", Run: function.Plain(items), ReadOnly: true, Doc: "Return every setting."},
	{
		Name: "config.dot_vals", Run: function.With(dotVals), ReadOnly: true,
		Doc: "Return the settings whose names start with a word and a dot.",
	},
	{
		Name: "config.backup_mode", Run: function.With(backupMode), ReadOnly: true,
		Doc: "Return the given backup mode, or else the configured one.",
	},
	{
		Name: "config.manage_mode", Run: function.With(manageMode), ReadOnly: true,
		Doc: "Return a file mode as four digits.",
	},
	{
		Name: "config.valid_fileproto", Run: function.With(validFileproto), ReadOnly: true,
		Doc: "Report whether a source has one of Salt's URL schemes.",
	},
}

type getArgs struct {
	Key        string               `arg:"key" doc:"the path, such as app:port"`
	Default    value.Value          `arg:"default=" doc:"what to return if no place has the key"`
	Delimiter  string               `arg:"delimiter=:" doc:"what stands between the steps of the path"`
	Merge      function.Opt[string] `arg:"merge=None" doc:"recurse or overwrite, to combine what every place has by that strategy"`
	OmitOpts   bool                 `arg:"omit_opts=False" doc:"do not look in the settings"`
	OmitPillar bool                 `arg:"omit_pillar=False" doc:"do not look in the pillar"`
	OmitMaster bool                 `arg:"omit_master=False" doc:"do not look under the pillar's master key"`
	OmitGrains bool                 `arg:"omit_grains=False" doc:"do not look in the grains"`
}

func get(c *function.Call, a getArgs) (value.Value, error) {
	delimiter := cmp.Or(a.Delimiter, ":")
	top, _, _ := strings.Cut(a.Key, delimiter)

	sources := []source{
		unless(a.OmitOpts, settingsFor(top)), unless(a.OmitGrains, fromGrains),
		unless(a.OmitPillar, fromPillar), unless(a.OmitMaster, fromMaster), fromDefaults,
	}
	if a.Merge.Set {
		sources = []source{combined(slices.Clone(sources), top, a.Merge.Value)}
	}

	for _, read := range sources {
		data, err := read(c)
		if err != nil {
			return nil, err
		}
		found, ok := value.Traverse(data, a.Key, delimiter)
		if !ok {
			continue
		}

		if text, isText := found.(value.Str); isText && strings.HasPrefix(string(text), "sdb://") {
			return nil, errors.New("the value is an sdb:// address, and brine does not implement sdb")
		}
		return found, nil
	}
	return a.Default, nil
}

// combined returns a source that holds one top-level key of the others, merged so that the earlier ones win.
func combined(sources []source, key, strategy string) source {
	return func(c *function.Call) (*value.Dict, error) {
		mergeLists := c.Env.Settings.PillarMergeLists

		merged := value.NewDict()
		for _, read := range slices.Backward(sources) {
			data, err := read(c)
			if err != nil {
				return nil, err
			}
			if v, ok := data.Get(key); ok {
				pillar.Merge(merged, value.NewDict().Set(key, value.Clone(v)), strategy, mergeLists)
			}
		}
		return merged, nil
	}
}

type optionArgs struct {
	Key        string      `arg:"value" doc:"the key"`
	Default    value.Value `arg:"default=None" doc:"what to return if no place has the key; None gives empty text, or {} with wildcard"`
	OmitOpts   bool        `arg:"omit_opts=False" doc:"do not look in the settings"`
	OmitGrains bool        `arg:"omit_grains=False" doc:"do not look in the grains"`
	OmitPillar bool        `arg:"omit_pillar=False" doc:"do not look in the pillar"`
	OmitMaster bool        `arg:"omit_master=False" doc:"do not look under the pillar's master key"`
	OmitAll    bool        `arg:"omit_all=False" doc:"look only in Salt's defaults for the options of modules"`
	Wildcard   bool        `arg:"wildcard=False" doc:"take the key as a glob, and return every key that fits"`
}

func option(c *function.Call, a optionArgs) (value.Value, error) {
	sources := []source{
		unless(a.OmitOpts, fromSettings), unless(a.OmitGrains, fromGrains),
		unless(a.OmitPillar, fromPillar), unless(a.OmitMaster, fromMaster), fromDefaults,
	}
	if a.OmitAll {
		sources = []source{fromDefaults}
	}

	fitting := value.NewDict()
	for _, read := range sources {
		data, err := read(c)
		if err != nil {
			return nil, err
		}

		if a.Wildcard {
			addFitting(fitting, data, a.Key)
		} else if found, ok := data.Get(a.Key); ok {
			return found, nil
		}
	}

	switch {
	case fitting.Len() == 0 && !value.IsNone(a.Default):
		return a.Default, nil
	case a.Wildcard:
		return fitting, nil
	}
	return value.Str(""), nil
}

// addFitting copies the entries whose keys fit a glob, unless they are there already.
func addFitting(into, from *value.Dict, pattern string) {
	for key, v := range from.All() {
		if name := value.Text(key); glob.Match(pattern, name) && !into.Has(name) {
			into.Set(name, v)
		}
	}
}

type mergeArgs struct {
	Key        string      `arg:"value" doc:"the key"`
	Default    value.Value `arg:"default=" doc:"what to return if no place has the key"`
	OmitOpts   bool        `arg:"omit_opts=False" doc:"do not look in the settings"`
	OmitMaster bool        `arg:"omit_master=False" doc:"do not look under the pillar's master key"`
	OmitPillar bool        `arg:"omit_pillar=False" doc:"do not look in the pillar"`
}

func merge(c *function.Call, a mergeArgs) (value.Value, error) {
	sources := []source{
		unless(a.OmitOpts, fromSettings), unless(a.OmitMaster, fromMaster), unless(a.OmitPillar, fromPillar),
	}

	merged := value.None
	for _, read := range sources {
		data, err := read(c)
		if err != nil {
			return nil, err
		}
		merged = extend(merged, data.At(a.Key))
	}
	if !value.IsNone(merged) {
		return merged, nil
	}

	defaults, err := fromDefaults(c)
	if err != nil {
		return nil, err
	}
	if found := defaults.At(a.Key); !value.IsNone(found) {
		return found, nil
	}
	return a.Default, nil
}

// extend adds the items of next to first, if both are lists or both are dictionaries. Where they clash, first wins.
func extend(first, next value.Value) value.Value {
	switch first := first.(type) {
	case value.NoneType:
		return next
	case *value.Dict:
		if more, ok := next.(*value.Dict); ok {
			return more.Copy().Update(first)
		}
	case *value.List:
		if more, ok := value.Sequence(next); ok {
			return value.NewList(slices.Concat(first.Items, more)...)
		}
	}
	return first
}

func items(c *function.Call) (value.Value, error) { return c.Opts(), nil }

type dotValsArgs struct {
	Word string `arg:"value" doc:"what comes before the dot, such as mysql"`
}

func dotVals(c *function.Call, a dotValsArgs) (value.Value, error) {
	master, err := fromMaster(c)
	if err != nil {
		return nil, err
	}

	// The agent's own settings come last, so that they win.
	found := value.NewDict()
	for _, settings := range []*value.Dict{master, c.Opts()} {
		for key, v := range settings.All() {
			if name := value.Text(key); strings.HasPrefix(name, a.Word+".") {
				found.Set(name, v)
			}
		}
	}
	return found, nil
}

type backupModeArgs struct {
	Backup value.Value `arg:"backup=" doc:"the mode to return, unless it is empty"`
}

func backupMode(c *function.Call, a backupModeArgs) (value.Value, error) {
	if value.Truth(a.Backup) {
		return a.Backup, nil
	}
	return c.Invoke("config.option", []value.Value{value.Str("backup_mode")}, nil)
}

type manageModeArgs struct {
	Mode function.Opt[string] `arg:"mode" doc:"the mode, such as 644 or 0o644"`
}

func manageMode(_ *function.Call, a manageModeArgs) (value.Value, error) {
	if !a.Mode.Set {
		return value.None, nil
	}

	unquoted := strings.Trim(a.Mode.Value, "\"'")
	digits := strings.TrimLeft(strings.Replace(unquoted, "0o", "0", 1), "0")
	return value.Str(strings.Repeat("0", max(0, 4-len(digits))) + digits), nil
}

type validFileprotoArgs struct {
	URI string `arg:"uri" doc:"the source, such as salt://app.conf"`
}

func validFileproto(_ *function.Call, a validFileprotoArgs) (value.Value, error) {
	schemes := []string{"salt", "file", "http", "https", "ftp", "swift", "s3"}
	scheme, _, found := strings.Cut(a.URI, ":")
	return value.Bool(found && slices.Contains(schemes, strings.ToLower(scheme))), nil
}
