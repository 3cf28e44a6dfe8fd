// Package slsutil holds helpers for templates.
package slsutil

import (
	"errors"
	"fmt"
	"path"
	"strings"

	"github.com/brinemesh/brine/internal/files/fetch"
	"github.com/brinemesh/brine/internal/files/fileserver"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/pillar"
	"github.com/brinemesh/brine/internal/sls/render"
)

const mergeOptions = "strategy:str='smart', renderer:str='yaml', merge_lists:bool=False"

var functions = []function.Function{
	{Name: "slsutil.update", Params: "dest:dict, upd:dict, recursive_update:bool=True, merge_lists:bool=False", ReadOnly: true, OldRun: update, Doc: "Merge upd into dest, in place."},
	{Name: "slsutil.merge", Params: "obj_a:dict, obj_b:dict, " + mergeOptions, ReadOnly: true, OldRun: merge, Doc: "Return two dictionaries merged, by the strategy smart, recurse, overwrite, list or none."},
	{Name: "slsutil.merge_all", Params: "lst:list, " + mergeOptions, ReadOnly: true, OldRun: mergeAll, Doc: "Return a list of dictionaries merged in order."},
	{Name: "slsutil.renderer", Params: "path:str=None, string:str=None, default_renderer:str='jinja|yaml', **kwargs(become variables of the template; saltenv also picks the environment)", OldRun: renderer,
		Doc: "Render a file or a text, and return the result."},
	{Name: "slsutil.serialize", Params: "serializer:str, obj, **mod_kwargs(are the options of the serializer)", ReadOnly: true, OldRun: serialize, Doc: "Write a value as json or yaml."},
	{Name: "slsutil.deserialize", Params: "serializer:str, stream_or_string:str, **mod_kwargs(are refused, since neither format has options)", ReadOnly: true, OldRun: deserialize, Doc: "Read a value from json or yaml."},
	{Name: "slsutil.banner", ReadOnly: true, OldRun: banner, Doc: "Return a comment block that says that a file is managed.",
		Params: "width:int=72, commentchar:str='#', borderchar:str='#', blockstart:str=None, blockend:str=None, title:str=None, text:str=None, newline:bool=False"},
	{Name: "slsutil.boolstr", Params: "value:bool, true='true', false='false'", ReadOnly: true, OldRun: boolstr, Doc: "Return one of two texts, by the truth of a value."},
	{Name: "slsutil.file_exists", Params: "path:str, saltenv:str='base'", ReadOnly: true, OldRun: exists(hasFile), Doc: "Report whether the state tree has a file."},
	{Name: "slsutil.dir_exists", Params: "path:str, saltenv:str='base'", ReadOnly: true, OldRun: exists((*fileserver.Environment).HasDir), Doc: "Report whether the state tree has a folder."},
	{Name: "slsutil.path_exists", Params: "path:str, saltenv:str='base'", ReadOnly: true, OldRun: exists(hasPath), Doc: "Report whether the state tree has a file or a folder."},
	{Name: "slsutil.findup", Params: "startpath:str, filenames:list, saltenv:str='base'", ReadOnly: true, OldRun: findup, Doc: "Return the nearest of some names in a folder of the state tree, or above it."},
}

func update(c *function.Call) (value.Value, error) {
	if !c.Has("dest") || !c.Has("upd") {
		return nil, function.BadArgument("arguments 'dest' and 'upd' must be dictionaries")
	}
	if !c.Bool("recursive_update") {
		return c.Dict("dest").Update(c.Dict("upd")), nil
	}
	return value.Merge(c.Dict("dest"), c.Dict("upd"), c.Bool("merge_lists")), nil
}

func merge(c *function.Call) (value.Value, error) {
	return mergeTwo(c, c.Dict("obj_a"), c.Dict("obj_b"))
}

func mergeAll(c *function.Call) (value.Value, error) {
	merged := value.NewDict()
	for _, item := range c.List("lst") {
		next, ok := item.(*value.Dict)
		if !ok {
			return nil, function.BadArgument("argument 'lst' must hold dictionaries, not this %s", item.TypeName())
		}
		var err error
		if merged, err = mergeTwo(c, merged, next); err != nil {
			return nil, err
		}
	}
	return merged, nil
}

func mergeTwo(c *function.Call, first, second *value.Dict) (*value.Dict, error) {
	strategy := c.Str("strategy")
	if strategy == "smart" && (strings.HasSuffix(c.Str("renderer"), "yamlex") || strings.HasPrefix(c.Str("renderer"), "yamlex_")) {
		return nil, function.BadArgument("brine does not implement the renderer 'yamlex'")
	}

	switch strategy {
	case "aggregate":
		return nil, function.BadArgument("brine does not implement the strategy 'aggregate'")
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

func renderer(c *function.Call) (value.Value, error) {
	source := render.Source{Content: []byte(c.Str("string")), Pipeline: c.Str("default_renderer"), Vars: c.Extra.Copy()}
	if context, ok := source.Vars.At("context").(*value.Dict); ok {
		source.Vars.Update(context)
	}
	if env := source.Vars.At("saltenv"); !value.IsNone(env) {
		source.Saltenv = value.Text(env)
	}
	if c.Str("path") == "" && c.Str("string") == "" {
		return nil, function.BadArgument("it needs either 'path' or 'string'")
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

func boolstr(c *function.Call) (value.Value, error) {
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

func exists(has func(*fileserver.Environment, string) bool) func(*function.Call) (value.Value, error) {
	return func(c *function.Call) (value.Value, error) {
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

func findup(c *function.Call) (value.Value, error) {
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
