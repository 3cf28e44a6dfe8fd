package runners

import (
	"github.com/brinemesh/brine/internal/module"
	"github.com/brinemesh/brine/internal/value"
)

// Docs returns the runners that front ends call for their help.
func Docs(wheel *module.Registry) []module.Function {
	return []module.Function{
		{Name: "doc.runner", ReadOnly: true, Doc: "Return the documentation of every runner.", Run: func(c *module.Call) (value.Value, error) {
			return docsOf(c.Env.Functions), nil
		}},
		{Name: "doc.wheel", ReadOnly: true, Doc: "Return the documentation of every wheel function.", Run: func(*module.Call) (value.Value, error) {
			return docsOf(wheel), nil
		}},
	}
}

func docsOf(registry *module.Registry) *value.Dict {
	docs := value.NewDict()
	for _, name := range registry.Names() {
		if function, err := registry.Lookup(name); err == nil {
			docs.Set(name, value.Str(function.Doc))
		}
	}
	return docs
}
