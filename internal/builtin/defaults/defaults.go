// Package defaults reads and merges a formula's default values.
package defaults

import (
	"errors"
	"io/fs"
	"strings"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/render"
)

var functions = []function.Function{
	{
		Name: "defaults.get", Run: function.With(get), ReadOnly: true,
		Doc: "Return a value from a formula's defaults.yaml or defaults.json.",
	},
	{
		Name: "defaults.merge", Run: function.With(merge), ReadOnly: true, Where: function.InAgent,
		Doc: "Merge src deeply into dest.",
	},
	{
		Name: "defaults.update", Run: function.With(update, function.Default("merge_lists", value.True)),
		ReadOnly: true, Where: function.InAgent,
		Doc: "Lay each entry of dest over a copy of defaults.",
	},
	{
		Name: "defaults.deepcopy", Run: function.With(deepcopy), ReadOnly: true, Where: function.InAgent,
		Doc: "Return a deep copy of a value.",
	},
}

type getArgs struct {
	Key     string      `arg:"key" doc:"the formula's folder, then the path in its file, as in nginx:port"`
	Default value.Value `arg:"default=" doc:"what to return if the file has no such path"`
}

func get(c *function.Call, a getArgs) (value.Value, error) {
	formula, path, _ := strings.Cut(a.Key, ":")
	data, err := load(c, formula)
	if err != nil || path == "" {
		return data, err
	}

	if found, ok := value.Traverse(data, path, ":"); ok {
		return found, nil
	}
	return a.Default, nil
}

// load returns the data in a formula's file of defaults, or None if it has no such file.
func load(c *function.Call, formula string) (value.Value, error) {
	tree, err := c.Files()
	if err != nil {
		return nil, err
	}

	for _, format := range []string{"yaml", "json"} {
		name := formula + "/defaults." + format
		content, err := tree.ReadFile(c.Ctx, c.Saltenv(""), name)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return nil, err
		}
		return render.Data(c, render.Source{Name: name, Content: content, Pipeline: format})
	}
	return value.None, nil
}

type mergeOptions struct {
	MergeLists  bool `arg:"merge_lists=False" doc:"join lists rather than replace them"`
	InPlace     bool `arg:"in_place=True" doc:"change dest itself, rather than a copy"`
	ConvertNone bool `arg:"convert_none=True" doc:"take None for an empty dictionary"`
}

// target checks both dictionaries, and returns the one to change: dest, or a copy of it.
func (o mergeOptions) target(dest, other *value.Dict, otherName string) (*value.Dict, error) {
	switch {
	case dest == nil && o.InPlace:
		return nil, function.BadArgument("argument 'dest' is None, which cannot be changed in place")
	case !o.ConvertNone && (dest == nil || other == nil):
		return nil, function.BadArgument("without convert_none, neither 'dest' nor '%s' may be None", otherName)
	case o.InPlace:
		return dest, nil
	}
	return value.Clone(dest.Copy()), nil
}

type mergeArgs struct {
	Dest *value.Dict `arg:"dest" doc:"the dictionary to merge into"`
	Src  *value.Dict `arg:"src" doc:"the dictionary whose values win"`
	mergeOptions
}

func merge(_ *function.Call, a mergeArgs) (value.Value, error) {
	dest, err := a.target(a.Dest, a.Src, "src")
	if err != nil {
		return nil, err
	}
	return value.Merge(dest, a.Src.Copy(), a.MergeLists), nil
}

type updateArgs struct {
	Dest     *value.Dict `arg:"dest" doc:"a dictionary of dictionaries, whose values win"`
	Defaults *value.Dict `arg:"defaults" doc:"what each of those starts from"`
	mergeOptions
}

func update(_ *function.Call, a updateArgs) (value.Value, error) {
	dest, err := a.target(a.Dest, a.Defaults, "defaults")
	if err != nil {
		return nil, err
	}

	defaults := a.Defaults.Copy()
	for name, entry := range dest.All() {
		own, isDict := entry.(*value.Dict)
		countsAsEmpty := value.IsNone(entry) && a.ConvertNone
		if !isDict && !countsAsEmpty {
			return nil, function.BadArgument("each entry of 'dest' must be a dictionary, not this %s", entry.TypeName())
		}

		if err := dest.Put(name, value.Merge(value.Clone(defaults), own, a.MergeLists)); err != nil {
			return nil, err
		}
	}
	return dest, nil
}

type deepcopyArgs struct {
	Source value.Value `arg:"source" doc:"the value to copy"`
}

func deepcopy(_ *function.Call, a deepcopyArgs) (value.Value, error) {
	return value.Clone(a.Source), nil
}
