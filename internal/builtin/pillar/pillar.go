// Package pillar reads the agent's pillar.
package pillar

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/brinemesh/brine/internal/builtin/grains"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/render"
)

const (
	getParams   = "key:str, default='', merge:bool=False, merge_nested_lists:bool=None, delimiter:str=':', pillarenv:str=None, saltenv:str=None"
	itemsParams = "*args, pillar:dict=None, pillar_enc:str=None, pillarenv:str=None, saltenv:str=None, **kwargs"
)

var functions = []function.Function{
	{Name: "pillar.get", Params: getParams, ReadOnly: true, OldRun: get,
		Doc: "Return the value at a path such as app:port, or the default.\n\nWith merge, it is laid over a default that is a dictionary or a list. It reads the pillar in memory, unless an environment is named."},
	{Name: "pillar.fetch", Params: getParams, ReadOnly: true, OldRun: get, Doc: "Do the same as pillar.get."},
	{Name: "pillar.items", Params: itemsParams, ReadOnly: true, OldRun: items, Doc: "Compile the pillar and return it, leaving the one in memory as it is."},
	{Name: "pillar.data", Params: itemsParams, ReadOnly: true, OldRun: items, Doc: "Do the same as pillar.items."},
	{Name: "pillar.obfuscate", Params: itemsParams, ReadOnly: true, OldRun: obfuscate, Doc: "Return what pillar.items would, with each value replaced by its type."},
	{Name: "pillar.ls", Params: itemsParams, ReadOnly: true, OldRun: ls, Doc: "List the top-level keys of a freshly compiled pillar."},
	{Name: "pillar.item", Params: "*args, default='', delimiter:str=':', pillarenv:str=None, saltenv:str=None, **kwargs", ReadOnly: true, OldRun: item, Doc: "Return the values at several paths."},
	{Name: "pillar.raw", Params: "key=None", ReadOnly: true, OldRun: raw, Doc: "Return the pillar in memory, or one top-level key of it."},
	{Name: "pillar.keys", Params: "key:str, delimiter:str=':'", ReadOnly: true, OldRun: keys, Doc: "List the keys of the dictionary at a path."},
	{Name: "pillar.filter_by", Params: "lookup_dict:dict, pillar:str, merge=None, default='default', base=None", ReadOnly: true, OldRun: filterBy,
		Doc: "Return the entry of a table whose key, a glob, fits a pillar value."},
	{Name: "pillar.file_exists", Params: "path:str, saltenv:str=None", ReadOnly: true, OldRun: fileExists, Doc: "Report whether this machine's pillar_roots hold a file."},
}

// compile returns a broken pillar too, with its _errors, for people to look at.
func compile(c *function.Call, override *value.Dict) (*value.Dict, error) {
	pillar, err := c.CompilePillar(function.PillarOptions{Saltenv: c.Str("saltenv"), Pillarenv: c.Str("pillarenv"), Override: override})
	if broken, ok := errors.AsType[*function.PillarError](err); ok && c.Direct {
		c.Retcode = function.RetcodeSoftFailure
		return broken.Data(), nil
	}
	return pillar, err
}

// chosen returns the pillar in memory, or a fresh one if the call names an environment.
func chosen(c *function.Call) (*value.Dict, error) {
	if c.Declares("pillarenv") && (c.Has("pillarenv") || c.Has("saltenv")) {
		return compile(c, nil)
	}
	return held(c)
}

// held returns the pillar in memory. If that is broken, what is read from it may be missing or wrong.
func held(c *function.Call) (*value.Dict, error) {
	pillar, err := c.Pillar()
	if err == nil && function.CheckPillar(pillar) != nil {
		c.Retcode = function.RetcodeSoftFailure
	}
	return pillar, err
}

func lookup(c *function.Call, pillar *value.Dict, path string) (value.Value, bool) {
	if c.Declares("delimiter") {
		return value.Traverse(pillar, path, cmp.Or(c.Str("delimiter"), ":"))
	}
	return value.Traverse(pillar, path, ":")
}

func get(c *function.Call) (value.Value, error) {
	pillar, err := chosen(c)
	if err != nil {
		return nil, err
	}
	found, ok := lookup(c, pillar, c.Str("key"))
	switch {
	case ok && c.Bool("merge"):
		return mergeOverDefault(c, found), nil
	case ok:
		return found, nil
	case !c.Given("default") && value.Truth(c.Env.Opts.At("pillar_raise_on_missing")):
		return nil, fmt.Errorf("the pillar has no key '%s'", c.Str("key"))
	case c.Bool("merge"):
		return value.Clone(c.Value("default")), nil
	}
	return c.Value("default"), nil
}

func mergeOverDefault(c *function.Call, found value.Value) value.Value {
	mergeLists := c.Bool("merge_nested_lists") || !c.Has("merge_nested_lists") && value.Truth(c.Env.Opts.At("pillar_merge_lists"))
	switch fallback := value.Clone(c.Value("default")).(type) {
	case *value.Dict:
		if over, ok := found.(*value.Dict); ok {
			return value.Merge(fallback, over, mergeLists)
		}
	case *value.List:
		if more, ok := found.(*value.List); ok {
			known := fallback.Items
			for _, item := range more.Items {
				if !value.Contains(known, item) {
					fallback.Append(item)
				}
			}
			return fallback
		}
	}
	c.Env.Log.Warn().Msgf("pillar.get cannot merge a %s over a default that is a %s", found.TypeName(), c.Value("default").TypeName())
	return found
}

func item(c *function.Call) (value.Value, error) { return pick(c, c.Value("default")) }

func pick(c *function.Call, fallback value.Value) (*value.Dict, error) {
	pillar, err := chosen(c)
	if err != nil {
		return nil, err
	}
	picked := value.NewDict()
	for _, path := range c.Rest {
		found, ok := lookup(c, pillar, value.Text(path))
		if !ok {
			found = fallback
		}
		picked.Set(value.Text(path), found)
	}
	return picked, nil
}

func all(c *function.Call) (*value.Dict, error) {
	if len(c.Rest) > 0 {
		return pick(c, value.Str(""))
	}
	override := c.Dict("pillar")
	if c.Has("pillar_enc") && override != nil {
		if c.Str("pillar_enc") != "gpg" {
			return nil, function.BadArgument("argument 'pillar_enc' must be gpg")
		}
		plain, err := render.Decrypt(c, override)
		if err != nil {
			return nil, fmt.Errorf("decrypt the pillar override: %w", err)
		}
		override, _ = plain.(*value.Dict)
	}
	return compile(c, override)
}

func items(c *function.Call) (value.Value, error) { return all(c) }

func ls(c *function.Call) (value.Value, error) {
	pillar, err := all(c)
	return value.NewList(pillar.Keys()...), err
}

func obfuscate(c *function.Call) (value.Value, error) {
	pillar, err := all(c)
	if err != nil {
		return nil, err
	}
	return typesOf(pillar, 0), nil
}

func typesOf(v value.Value, depth int) value.Value {
	if dict, ok := v.(*value.Dict); ok && depth < value.MaxDepth {
		hidden := value.NewDict()
		for key, item := range dict.All() {
			_ = hidden.Put(key, typesOf(item, depth+1)) // it is a key already
		}
		return hidden
	}
	if items, ok := value.Sequence(v); ok && depth < value.MaxDepth {
		hidden := value.NewList()
		for _, item := range items {
			hidden.Append(typesOf(item, depth+1))
		}
		return hidden
	}
	return value.Str("<" + v.TypeName() + ">")
}

func raw(c *function.Call) (value.Value, error) {
	pillar, err := held(c)
	if err != nil || !value.Truth(c.Value("key")) {
		return pillar.Copy(), err
	}
	if found, ok := pillar.Lookup(c.Value("key")); ok {
		return found, nil
	}
	return value.NewDict(), nil
}

func keys(c *function.Call) (value.Value, error) {
	pillar, err := held(c)
	if err != nil {
		return nil, err
	}
	found, _ := lookup(c, pillar, c.Str("key"))
	dict, ok := found.(*value.Dict)
	if !ok {
		return nil, fmt.Errorf("the pillar has no dictionary at '%s'", c.Str("key"))
	}
	return value.NewList(dict.Keys()...), nil
}

func filterBy(c *function.Call) (value.Value, error) {
	pillar, err := held(c)
	if err != nil {
		return nil, err
	}
	subject, ok := lookup(c, pillar, c.Str("pillar"))
	if !ok {
		subject = value.NewList()
	}
	return grains.FilterBy(c, subject)
}

func fileExists(c *function.Call) (value.Value, error) {
	roots, _ := c.Env.Opts.At("pillar_roots").(*value.Dict)
	for env, listed := range roots.All() {
		if c.Has("saltenv") && value.Text(env) != c.Str("saltenv") || !filepath.IsLocal(c.Str("path")) {
			continue
		}
		folders, _ := value.Sequence(listed)
		for _, folder := range folders {
			if info, err := os.Stat(filepath.Join(value.Text(folder), c.Str("path"))); err == nil && info.Mode().IsRegular() {
				return value.True, nil
			}
		}
	}
	return value.False, nil
}
