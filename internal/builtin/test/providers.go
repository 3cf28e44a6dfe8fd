package test

import (
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/module"
)

func providerFunctions(catalog *module.Catalog) []function.Function {
	p := providers{catalog}
	return []function.Function{
		{
			Name: "test.provider", Run: function.With(p.one), ReadOnly: true,
			Doc: "Return the name of the file that provides a module in Salt, " +
				"or empty text if the agent lacks the module.",
		},
		{
			Name: "test.providers", Run: function.Plain(p.all), ReadOnly: true,
			Doc: "Return the agent's modules by provider.",
		},
	}
}

// providers names the files that provide modules in Salt, on this machine.
type providers struct{ catalog *module.Catalog }

func (p providers) of(c *function.Call, name string) string {
	if builtIn := p.catalog.Named(name); builtIn != nil {
		return builtIn.Provider(c)
	}
	return name
}

type providerArgs struct {
	Module string `arg:"module" doc:"the module, such as pkg"`
}

func (p providers) one(c *function.Call, a providerArgs) (value.Value, error) {
	if !slices.Contains(moduleNames(c), a.Module) {
		return value.Str(""), nil
	}
	return value.Str(p.of(c, a.Module)), nil
}

func (p providers) all(c *function.Call) (value.Value, error) {
	modules := value.NewDict()
	for _, name := range moduleNames(c) {
		modules.Set(p.of(c, name), value.Str(name))
	}
	return modules, nil
}

func moduleNames(c *function.Call) []string {
	names := c.Env.Functions.Names()
	for i, name := range names {
		names[i], _, _ = strings.Cut(name, ".")
	}
	return slices.Compact(names)
}
