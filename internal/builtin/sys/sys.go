// Package sys describes the functions that an agent has.
package sys

import (
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/glob"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/render"
)

// A describer picks the registry, of execution functions or of states, that its methods describe.
type describer func(*function.Call) *function.Registry

func functions(calls, states describer) []function.Function {
	return []function.Function{
		{
			Name: "sys.doc", Run: function.With(calls.doc), ReadOnly: true,
			Doc: "Return what functions and their arguments do.",
		},
		{Name: "sys.list_functions", Run: function.With(calls.listFunctions), ReadOnly: true, Doc: "List functions."},
		{Name: "sys.list_modules", Run: function.With(calls.listModules), ReadOnly: true, Doc: "List modules."},
		{
			Name: "sys.argspec", Run: function.With(calls.argspec), ReadOnly: true,
			Doc: "Return the parameters of functions.",
		},

		{
			Name: "sys.state_doc", Run: function.With(states.doc), ReadOnly: true,
			Doc: "Return what state functions and their arguments do.",
		},
		{
			Name: "sys.list_state_functions", Run: function.With(states.listFunctions), ReadOnly: true,
			Doc: "List state functions.",
		},
		{
			Name: "sys.list_state_modules", Run: function.With(states.listModules), ReadOnly: true,
			Doc: "List state modules.",
		},
		{
			Name: "sys.state_argspec", Run: function.With(states.argspec), ReadOnly: true,
			Doc: "Return the parameters of state functions.",
		},

		{Name: "sys.list_renderers", Run: function.With(listRenderers), ReadOnly: true, Doc: "List renderers."},
	}
}

// chosen returns the sorted names that fit a pattern, or all if there is none.
func chosen(registry *function.Registry, patterns ...string) []string {
	names := registry.Names()
	if len(patterns) == 0 {
		return names
	}

	return slices.DeleteFunc(names, func(name string) bool {
		return !slices.ContainsFunc(patterns, func(pattern string) bool { return fits(pattern, name) })
	})
}

// fits reports whether a pattern is a function's name, its module, a glob that matches it, or empty.
func fits(pattern, name string) bool {
	return pattern == "" || glob.Match(pattern, name) || strings.HasPrefix(name, strings.TrimSuffix(pattern, ".")+".")
}

type patternArgs struct {
	Patterns []string `arg:"*args" doc:"which ones, by name, module or glob; without any, all"`
}

func (registryOf describer) doc(c *function.Call, a patternArgs) (value.Value, error) {
	registry := registryOf(c)

	docs := value.NewDict()
	for _, name := range chosen(registry, a.Patterns...) {
		f, err := registry.Lookup(name)
		if err != nil {
			return nil, err
		}
		docs.Set(name, value.Str(f.Help()))
	}
	return docs, nil
}

type listFunctionsArgs struct {
	patternArgs
	_ function.IgnoredKeywords
}

func (registryOf describer) listFunctions(c *function.Call, a listFunctionsArgs) (value.Value, error) {
	return value.StrList(chosen(registryOf(c), a.Patterns...)), nil
}

type namesArgs struct {
	Patterns []string `arg:"*args" doc:"which ones, by name or glob; without any, all"`
}

func (registryOf describer) listModules(c *function.Call, a namesArgs) (value.Value, error) {
	names := chosen(registryOf(c), a.Patterns...)
	for i, name := range names {
		names[i], _, _ = strings.Cut(name, ".")
	}
	return value.StrList(slices.Compact(names)), nil
}

func listRenderers(_ *function.Call, a namesArgs) (value.Value, error) {
	names := render.Renderers()
	if len(a.Patterns) > 0 {
		names = slices.DeleteFunc(names, func(name string) bool {
			return !slices.ContainsFunc(a.Patterns, func(pattern string) bool { return glob.Match(pattern, name) })
		})
	}
	return value.StrList(names), nil
}

type argspecArgs struct {
	Pattern string `arg:"module=" doc:"which ones, by name, module or glob; if it is empty, all"`
}

func (registryOf describer) argspec(c *function.Call, a argspecArgs) (value.Value, error) {
	registry := registryOf(c)

	specs := value.NewDict()
	for _, name := range chosen(registry, a.Pattern) {
		signature, err := registry.Signature(name)
		if err != nil {
			return nil, err
		}
		specs.Set(name, specOf(signature))
	}
	return specs, nil
}

// specOf describes a signature as Salt does, which leaves out the keyword-only parameters.
func specOf(signature *function.Signature) *value.Dict {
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

	return value.NewDict().
		Set("args", orNone(names)).
		Set("defaults", orNone(defaults)).
		Set("varargs", orNone(value.Bool(signature.Rest != ""))).
		Set("kwargs", orNone(value.Bool(signature.Extra != "")))
}

func orNone(v value.Value) value.Value {
	if value.Truth(v) {
		return v
	}
	return value.None
}
