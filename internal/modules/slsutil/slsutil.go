// Package slsutil holds helpers for templates.
package slsutil

import (
	"errors"
	"fmt"
	"path"
	"strings"

	"github.com/brinemesh/brine/internal/fetch"
	"github.com/brinemesh/brine/internal/fileserver"
	"github.com/brinemesh/brine/internal/module"
	"github.com/brinemesh/brine/internal/pillar"
	"github.com/brinemesh/brine/internal/render"
	"github.com/brinemesh/brine/internal/value"
)

const mergeOptions = "strategy:str='smart', renderer:str='yaml', merge_lists:bool=False"

// Functions is the slsutil module.
var Functions = []module.Function{
	{Name: "slsutil.update", Params: "dest:dict, upd:dict, recursive_update:bool=True, merge_lists:bool=False", ReadOnly: true, Run: update, Doc: "Merge upd into dest, in place."},
	{Name: "slsutil.merge", Params: "obj_a:dict, obj_b:dict, " + mergeOptions, ReadOnly: true, Run: merge, Doc: "Return two dictionaries merged, by the strategy smart, recurse, overwrite, list or none."},
	{Name: "slsutil.merge_all", Params: "lst:list, " + mergeOptions, ReadOnly: true, Run: mergeAll, Doc: "Return a list of dictionaries merged in order."},
	{Name: "slsutil.renderer", Params: "path:str=None, string:str=None, default_renderer:str='jinja|yaml', **kwargs(become variables of the template; saltenv also picks the environment)", Run: renderer,
		Doc: "Render a file or a text, and return the result."},
	{Name: "slsutil.serialize", Params: "serializer:str, obj, **mod_kwargs(are the options of the serializer)", ReadOnly: true, Run: serialize, Doc: "Write a value as json or yaml."},
	{Name: "slsutil.deserialize", Params: "serializer:str, stream_or_string:str, **mod_kwargs(are refused, since neither format has options)", ReadOnly: true, Run: deserialize, Doc: "Read a value from json or yaml."},
	{Name: "slsutil.banner", ReadOnly: true, Run: banner, Doc: "Return a comment block that says that a file is managed.",
		Params: "width:int=72, commentchar:str='#', borderchar:str='#', blockstart:str=None, blockend:str=None, title:str=None, text:str=None, newline:bool=False"},
	{Name: "slsutil.boolstr", Params: "value:bool, true='true', false='false'", ReadOnly: true, Run: boolstr, Doc: "Return one of two texts, by the truth of a value."},
	{Name: "slsutil.file_exists", Params: "path:str, saltenv:str='base'", ReadOnly: true, Run: exists(hasFile), Doc: "Report whether the state tree has a file."},
	{Name: "slsutil.dir_exists", Params: "path:str, saltenv:str='base'", ReadOnly: true, Run: exists((*fileserver.Environment).HasDir), Doc: "Report whether the state tree has a folder."},
	{Name: "slsutil.path_exists", Params: "path:str, saltenv:str='base'", ReadOnly: true, Run: exists(hasPath), Doc: "Report whether the state tree has a file or a folder."},
	{Name: "slsutil.findup", Params: "startpath:str, filenames:list, saltenv:str='base'", ReadOnly: true, Run: findup, Doc: "Return the nearest of some names in a folder of the state tree, or above it."},
}

func update(c *module.Call) (value.Value, error) {
	if !c.Has("dest") || !c.Has("upd") {
		return nil, module.BadArgument("arguments 'dest' and 'upd' must be dictionaries")
	}
	if !c.Bool("recursive_update") {
		return c.Dict("dest").Update(c.Dict("upd")), nil
	}
	return value.Merge(c.Dict("dest"), c.Dict("upd"), c.Bool("merge_lists")), nil
}

func merge(c *module.Call) (value.Value, error) { return mergeTwo(c, c.Dict("obj_a"), c.Dict("obj_b")) }

func mergeAll(c *module.Call) (value.Value, error) {
	merged := value.NewDict()
	for _, item := range c.List("lst") {
		next, ok := item.(*value.Dict)
		if !ok {
			return nil, module.BadArgument("argument 'lst' must hold dictionaries, not this %s", item.TypeName())
		}
		var err error
		if merged, err = mergeTwo(c, merged, next); err != nil {
			return nil, err
		}
	}
	return merged, nil
}

func mergeTwo(c *module.Call, first, second *value.Dict) (*value.Dict, error) {
	strategy := c.Str("strategy")
	if strategy == "smart" && (strings.HasSuffix(c.Str("renderer"), "yamlex") || strings.HasPrefix(c.Str("renderer"), "yamlex_")) {
		return nil, module.BadArgument("brine does not implement the renderer 'yamlex'")
	}

	switch strategy {
	case "aggregate":
		return nil, module.BadArgument("brine does not implement the strategy 'aggregate'")
	case "list":
		paired := value.NewDict().Update(first)
		for key, v := range first.All() {
			if other, ok := second.Lookup(key); ok {
				if err := paired.Put(key, value.NewList(v, other)); err != nil {
					return nil, err
				}
			}
		}
		return paired, nil
	}
	return pillar.Merge(value.Clone(first.Copy()), second, strategy, c.Bool("merge_lists")), nil
}

func renderer(c *module.Call) (value.Value, error) {
	source := render.Source{Content: []byte(c.Str("string")), Pipeline: c.Str("default_renderer"), Vars: c.Extra.Copy()}
	if context, ok := source.Vars.At("context").(*value.Dict); ok {
		source.Vars.Update(context)
	}
	if env := source.Vars.At("saltenv"); !value.IsNone(env) {
		source.Saltenv = value.Text(env)
	}
	if c.Str("path") == "" && c.Str("string") == "" {
		return nil, module.BadArgument("it needs either 'path' or 'string'")
	}
	if c.Str("path") != "" {
		file, err := fetch.Get(c, fetch.Request{URL: c.Str("path"), Saltenv: source.Saltenv})
		if err != nil {
			return nil, err
		}
		if source.Content, err = file.Bytes(); err != nil {
			return nil, err
		}
		if source.Name = file.Name; file.Saltenv != "" {
			source.Saltenv = file.Saltenv
		}
	}
	source.KeepRetcode = true // as in Salt
	return render.Data(c, source)
}

func boolstr(c *module.Call) (value.Value, error) {
	if c.Bool("value") {
		return c.Value("true"), nil
	}
	return c.Value("false"), nil
}

func hasFile(env *fileserver.Environment, name string) bool {
	_, found := env.Lookup(name)
	return found
}

func hasPath(env *fileserver.Environment, name string) bool {
	return hasFile(env, name) || env.HasDir(name)
}

// checkServed fails for a path of which the file server cannot tell whether it exists.
func checkServed(env *fileserver.Environment, name string) error {
	if fault := env.Obstacle(name); fault != "" {
		return &fileserver.Gap{Path: name, Fault: fault}
	}
	return nil
}

func exists(has func(*fileserver.Environment, string) bool) func(*module.Call) (value.Value, error) {
	return func(c *module.Call) (value.Value, error) {
		tree, err := c.Files()
		if err != nil {
			return nil, err
		}
		env := tree.Env(c.Saltenv(c.Str("saltenv")))
		if err := checkServed(env, c.Str("path")); err != nil {
			return nil, err
		}
		return value.Bool(has(env, c.Str("path"))), nil
	}
}

func findup(c *module.Call) (value.Value, error) {
	tree, err := c.Files()
	if err != nil {
		return nil, err
	}
	env, dir := tree.Env(c.Saltenv(c.Str("saltenv"))), path.Clean(c.Str("startpath"))
	if !hasPath(env, dir) {
		return nil, fmt.Errorf("the state tree has no '%s' to start from", dir)
	}
	for ; ; dir = path.Dir(dir) {
		for _, name := range c.Strings("filenames") {
			candidate := path.Join(dir, name)
			if err := checkServed(env, candidate); err != nil {
				return nil, err
			}
			if hasPath(env, candidate) {
				return value.Str(candidate), nil
			}
		}
		if dir == path.Dir(dir) {
			return nil, errors.New("none of the names is in that folder or above it")
		}
	}
}
