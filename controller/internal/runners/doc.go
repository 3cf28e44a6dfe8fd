package runners

import (
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
)

// Docs returns the runners that front ends call for their help.
func Docs(wheel *function.Registry) []function.Function {
	return []function.Function{
		{
			Name: "doc.runner", ReadOnly: true, Doc: "Return the documentation of every runner.",
			Run: function.Plain(func(c *function.Call) (value.Value, error) { return docsOf(c.Env.Functions), nil }),
		},
		{
			Name: "doc.wheel", ReadOnly: true, Doc: "Return the documentation of every wheel function.",
			Run: function.Plain(func(*function.Call) (value.Value, error) { return docsOf(wheel), nil }),
		},
	}
}

func docsOf(registry *function.Registry) *value.Dict {
	docs := value.NewDict()
	for _, name := range registry.Names() {
		if fun, err := registry.Lookup(name); err == nil {
			docs.Set(name, value.Str(fun.Help()))
		}
	}
	return docs
}
