package test

import (
	"strings"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
)

// argumentFunctions show what becomes of arguments on their way to a function.
var argumentFunctions = []function.Function{
	{Name: "test.echo", Run: function.With(echo), ReadOnly: true, Where: function.InAgent, Doc: "Return the argument."},
	{
		Name: "test.outputter", Run: function.With(outputter), ReadOnly: true, Where: function.InAgent,
		Doc: "Return the argument, to try an outputter on it.",
	},
	{
		Name: "test.arg", Run: function.With(arg), ReadOnly: true, Where: function.InAgent,
		Doc: "Return the arguments as they arrived.",
	},
	{
		Name: "test.arg_clean", Run: function.With(argClean), ReadOnly: true, Where: function.InAgent,
		Doc: "Return the arguments, less the keywords that start with two underscores.",
	},
	{
		Name: "test.arg_type", Run: function.With(argType), ReadOnly: true, Where: function.InAgent,
		Doc: "Return the type of each argument.",
	},
	{
		Name: "test.arg_repr", Run: function.With(argRepr), ReadOnly: true, Where: function.InAgent,
		Doc: "Return the arguments as Python would print them.",
	},
	{
		Name: "test.kwarg", Run: function.With(kwarg), ReadOnly: true, Where: function.InAgent,
		Doc: "Return the keyword arguments.",
	},
}

type echoArgs struct {
	Text value.Value `arg:"text" doc:"what to return, which may be of any type"`
}

func echo(_ *function.Call, a echoArgs) (value.Value, error) { return a.Text, nil }

type outputterArgs struct {
	Data value.Value `arg:"data" doc:"what the outputter is to print"`
}

func outputter(_ *function.Call, a outputterArgs) (value.Value, error) { return a.Data, nil }

type keywordArgs struct {
	Extra *value.Dict `arg:"**kwargs" doc:"are returned"`
}

type anyArgs struct {
	Items []value.Value `arg:"*args" doc:"any values, which are returned under args"`
	keywordArgs
}

func arguments(args, kwargs value.Value) *value.Dict {
	return value.NewDict().Set("args", args).Set("kwargs", kwargs)
}

func arg(c *function.Call, a anyArgs) (value.Value, error) {
	return arguments(value.Tuple(a.Items), c.Keywords()), nil
}

func kwarg(c *function.Call, _ keywordArgs) (value.Value, error) { return c.Keywords(), nil }

func argClean(_ *function.Call, a anyArgs) (value.Value, error) {
	for _, key := range a.Extra.Keys() {
		if strings.HasPrefix(value.Text(key), "__") {
			a.Extra.Delete(key)
		}
	}
	return arguments(value.Tuple(a.Items), a.Extra), nil
}

func argType(c *function.Call, a anyArgs) (value.Value, error) {
	class := func(v value.Value) value.Value { return value.Str("<class '" + v.TypeName() + "'>") }

	args, kwargs := value.NewList(), value.NewDict()
	for _, v := range a.Items {
		args.Append(class(v))
	}
	for key, v := range c.Keywords().All() {
		kwargs.Set(value.Text(key), class(v))
	}
	return arguments(args, kwargs), nil
}

func argRepr(c *function.Call, a anyArgs) (value.Value, error) {
	return arguments(value.Str(value.Repr(value.Tuple(a.Items))), value.Str(value.Repr(c.Keywords()))), nil
}
