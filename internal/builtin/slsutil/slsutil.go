// Package slsutil holds helpers for templates.
package slsutil

import (
	"cmp"

	"github.com/brinemesh/brine/internal/files/fetch"
	"github.com/brinemesh/brine/internal/files/fileserver"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/render"
)

var functions = []function.Function{
	{
		Name: "slsutil.update", Run: function.With(update), ReadOnly: true, Where: function.InAgent,
		Doc: "Merge upd into dest, in place.",
	},
	{
		Name: "slsutil.merge", Run: function.With(merge), ReadOnly: true, Where: function.InAgent,
		Doc: "Return two dictionaries merged.",
	},
	{
		Name: "slsutil.merge_all", Run: function.With(mergeAll), ReadOnly: true, Where: function.InAgent,
		Doc: "Return a list of dictionaries merged in order.",
	},

	{Name: "slsutil.renderer", Run: function.With(renderer), Doc: "Render a file or a text, and return the result."},
	{Name: "slsutil.serialize", Run: function.With(serialize), ReadOnly: true, Doc: "Write a value as json or yaml."},
	{
		Name: "slsutil.deserialize", Run: function.With(deserialize), ReadOnly: true,
		Doc: "Read a value from json or yaml.",
	},
	{
		Name: "slsutil.banner", Run: function.With(banner), ReadOnly: true, Where: function.InAgent,
		Doc: "Return a comment block that says that a file is managed.",
	},
	{
		Name: "slsutil.boolstr", ReadOnly: true, Where: function.InAgent,
		Run: function.With(boolstr,
			function.Default("true", value.Str("true")), function.Default("false", value.Str("false"))),
		Doc: "Return one of two texts, by the truth of a value.",
	},

	{
		Name: "slsutil.file_exists", Run: exists(hasFile), ReadOnly: true,
		Doc: "Report whether the state tree has a file.",
	},
	{
		Name: "slsutil.dir_exists", Run: exists((*fileserver.Environment).HasDir), ReadOnly: true,
		Doc: "Report whether the state tree has a folder.",
	},
	{
		Name: "slsutil.path_exists", Run: exists(hasPath), ReadOnly: true,
		Doc: "Report whether the state tree has a file or a folder.",
	},
	{
		Name: "slsutil.findup", Run: function.With(findup), ReadOnly: true,
		Doc: "Return the nearest of some names in a folder of the state tree, or above it.",
	},
}

type rendererArgs struct {
	Path     string      `arg:"path=None" doc:"the file to render, as a path or a URL such as salt://map.yaml"`
	Text     string      `arg:"string=None" doc:"the text to render, if there is no path"`
	Pipeline string      `arg:"default_renderer=jinja|yaml" doc:"the renderers to use, unless a #! line names others"`
	Vars     *value.Dict `arg:"**kwargs" doc:"become variables of the template; saltenv also picks the environment"`
}

func renderer(c *function.Call, a rendererArgs) (value.Value, error) {
	if a.Path == "" && a.Text == "" {
		return nil, function.BadArgument("it needs either 'path' or 'string'")
	}

	// KeepRetcode is as in Salt.
	source := render.Source{Content: []byte(a.Text), Pipeline: a.Pipeline, Vars: a.Vars.Copy(), KeepRetcode: true}
	if context, ok := source.Vars.At("context").(*value.Dict); ok {
		source.Vars.Update(context)
	}
	if env := source.Vars.At("saltenv"); !value.IsNone(env) {
		source.Saltenv = value.Text(env)
	}

	if a.Path != "" {
		file, err := fetch.Get(c, fetch.Request{URL: a.Path, Saltenv: source.Saltenv})
		if err != nil {
			return nil, err
		}
		source.Content, err = file.Bytes()
		if err != nil {
			return nil, err
		}
		source.Name, source.Saltenv = file.Name, cmp.Or(file.Saltenv, source.Saltenv)
	}

	return render.Data(c, source)
}

type boolstrArgs struct {
	Value bool        `arg:"value" doc:"the value to judge"`
	True  value.Value `arg:"true" doc:"what to return if it is true"`
	False value.Value `arg:"false" doc:"what to return if it is false"`
}

func boolstr(_ *function.Call, a boolstrArgs) (value.Value, error) {
	if a.Value {
		return a.True, nil
	}
	return a.False, nil
}
