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
	{Name: "defaults.get", Params: "key:str, default=''", ReadOnly: true, OldRun: get,
		Doc: "Return a value from a formula's defaults.yaml or defaults.json.\n\nThe key starts with the formula's folder, as in nginx:port."},
	{Name: "defaults.merge", Params: "dest:dict, src:dict, merge_lists:bool=False, in_place:bool=True, convert_none:bool=True", ReadOnly: true, OldRun: merge, Doc: "Merge src deeply into dest."},
	{Name: "defaults.update", Params: "dest:dict, defaults:dict, merge_lists:bool=True, in_place:bool=True, convert_none:bool=True", ReadOnly: true, OldRun: update, Doc: "Lay each entry of dest over a copy of defaults."},
	{Name: "defaults.deepcopy", Params: "source", ReadOnly: true, OldRun: deepcopy, Doc: "Return a deep copy of a value."},
}

func get(c *function.Call) (value.Value, error) {
	formula, path, _ := strings.Cut(c.Str("key"), ":")
	data, err := load(c, formula)
	if err != nil || path == "" {
		return data, err
	}
	if found, ok := value.Traverse(data, path, ":"); ok {
		return found, nil
	}
	return c.Value("default"), nil
}

func load(c *function.Call, formula string) (value.Value, error) {
	tree, err := c.Files()
	if err != nil {
		return nil, err
	}
	for _, format := range []string{"yaml", "json"} {
		source := render.Source{Name: formula + "/defaults." + format, Pipeline: format}
		if source.Content, err = tree.ReadFile(c.Ctx, c.Saltenv(""), source.Name); err == nil {
			return render.Data(c, source)
		} else if !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	return value.None, nil
}

// operands returns dest, or a copy of it, and the other dictionary.
func operands(c *function.Call, other string) (dest, second *value.Dict, err error) {
	if !c.Has("dest") && c.Bool("in_place") {
		return nil, nil, function.BadArgument("argument 'dest' is None, which cannot be changed in place")
	}
	if !c.Bool("convert_none") && (!c.Has("dest") || !c.Has(other)) {
		return nil, nil, function.BadArgument("without convert_none, neither 'dest' nor '%s' may be None", other)
	}
	if dest = c.Dict("dest"); !c.Bool("in_place") {
		dest = value.Clone(dest.Copy())
	}
	return dest, c.Dict(other).Copy(), nil
}

func merge(c *function.Call) (value.Value, error) {
	dest, src, err := operands(c, "src")
	if err != nil {
		return nil, err
	}
	return value.Merge(dest, src, c.Bool("merge_lists")), nil
}

func update(c *function.Call) (value.Value, error) {
	dest, defaults, err := operands(c, "defaults")
	if err != nil {
		return nil, err
	}
	for name, entry := range dest.All() {
		own, ok := entry.(*value.Dict)
		if !ok && (!value.IsNone(entry) || !c.Bool("convert_none")) {
			return nil, function.BadArgument("each entry of 'dest' must be a dictionary, not this %s", entry.TypeName())
		}
		if err := dest.Put(name, value.Merge(value.Clone(defaults), own, c.Bool("merge_lists"))); err != nil {
			return nil, err
		}
	}
	return dest, nil
}

func deepcopy(c *function.Call) (value.Value, error) { return value.Clone(c.Value("source")), nil }
