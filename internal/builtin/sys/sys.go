// Package sys describes the functions that an agent has.
package sys

import (
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/glob"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/render"
	"github.com/brinemesh/brine/internal/sls/state"
)

var functions = []function.Function{
	{Name: "sys.doc", Params: "*args", ReadOnly: true, OldRun: onFunctions(doc), Doc: "Return the documentation of functions, chosen by name, module or glob."},
	{Name: "sys.list_functions", Params: "*args, **kwargs", ReadOnly: true, OldRun: onFunctions(listFunctions), Doc: "List functions, chosen by name, module or glob."},
	{Name: "sys.list_modules", Params: "*args", ReadOnly: true, OldRun: onFunctions(listModules), Doc: "List modules, chosen by name or glob."},
	{Name: "sys.list_renderers", Params: "*args", ReadOnly: true, OldRun: listRenderers, Doc: "List renderers, chosen by name or glob."},
	{Name: "sys.argspec", Params: "module:str=''", ReadOnly: true, OldRun: onFunctions(argspec), Doc: "Return the parameters of functions, chosen by name, module or glob."},
}

// describer describes the functions in a registry.
type describer func(*function.Call, *function.Registry) (value.Value, error)

func onFunctions(describe describer) func(*function.Call) (value.Value, error) {
	return func(c *function.Call) (value.Value, error) { return describe(c, c.Env.Functions) }
}

// StateFunctions returns the part of the sys module that describes state functions.
func StateFunctions(states func() *state.Registry) []function.Function {
	on := func(describe describer) func(*function.Call) (value.Value, error) {
		return func(c *function.Call) (value.Value, error) { return describe(c, states().For(c.Env).Declarations()) }
	}
	return []function.Function{
		{Name: "sys.state_doc", Params: "*args", ReadOnly: true, OldRun: on(doc), Doc: "Return the documentation of state functions, chosen by name, module or glob."},
		{Name: "sys.list_state_functions", Params: "*args, **kwargs", ReadOnly: true, OldRun: on(listFunctions), Doc: "List state functions, chosen by name, module or glob."},
		{Name: "sys.list_state_modules", Params: "*args", ReadOnly: true, OldRun: on(listModules), Doc: "List state modules, chosen by name or glob."},
		{Name: "sys.state_argspec", Params: "module:str=''", ReadOnly: true, OldRun: on(argspec), Doc: "Return the parameters of state functions, chosen by name, module or glob."},
	}
}

// chosen returns the sorted names that fit a pattern, or all if there is none.
func chosen(registry *function.Registry, patterns ...value.Value) []string {
	return slices.DeleteFunc(registry.Names(), func(name string) bool {
		return len(patterns) > 0 && !slices.ContainsFunc(patterns, func(v value.Value) bool {
			pattern := value.Text(v)
			return pattern == "" || glob.Match(pattern, name) || strings.HasPrefix(name, strings.TrimSuffix(pattern, ".")+".")
		})
	})
}

func doc(c *function.Call, registry *function.Registry) (value.Value, error) {
	docs := value.NewDict()
	for _, name := range chosen(registry, c.Rest...) {
		f, err := registry.Lookup(name)
		if err != nil {
			return nil, err
		}
		signature, err := registry.Signature(name)
		if err != nil {
			return nil, err
		}

		text := f.Doc
		if notes := signature.Notes(); len(notes) > 0 {
			text += "\n\n" + strings.Join(notes, " ")
		}
		docs.Set(name, value.Str(text))
	}
	return docs, nil
}

func listFunctions(c *function.Call, registry *function.Registry) (value.Value, error) {
	return value.StrList(chosen(registry, c.Rest...)), nil
}

func listModules(c *function.Call, registry *function.Registry) (value.Value, error) {
	names := chosen(registry, c.Rest...)
	for i, name := range names {
		names[i], _, _ = strings.Cut(name, ".")
	}
	return value.StrList(slices.Compact(names)), nil
}

func listRenderers(c *function.Call) (value.Value, error) {
	return value.StrList(slices.DeleteFunc(render.Renderers(), func(name string) bool {
		return len(c.Rest) > 0 && !slices.ContainsFunc(c.Rest, func(pattern value.Value) bool { return glob.Match(value.Text(pattern), name) })
	})), nil
}

func argspec(c *function.Call, registry *function.Registry) (value.Value, error) {
	orNone := func(v value.Value) value.Value {
		if value.Truth(v) {
			return v
		}
		return value.None
	}
	specs := value.NewDict()
	for _, name := range chosen(registry, value.Str(c.Str("module"))) {
		signature, err := registry.Signature(name)
		if err != nil {
			return nil, err
		}
		names, defaults := value.NewList(), value.NewList()
		for _, param := range signature.Params {
			if param.KeywordOnly {
				break
			}
			names.Append(value.Str(param.Name))
			if param.Default != nil {
				defaults.Append(value.Clone(param.Default))
			}
		}
		specs.Set(name, value.NewDict().Set("args", orNone(names)).Set("defaults", orNone(defaults)).
			Set("varargs", orNone(value.Bool(signature.Rest != ""))).Set("kwargs", orNone(value.Bool(signature.Extra != ""))))
	}
	return specs, nil
}
