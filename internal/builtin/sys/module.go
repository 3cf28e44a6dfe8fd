package sys

import (
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/sls/module"
)

// Module returns the sys module, which works on the others in a catalog.
func Module(catalog *module.Catalog) module.Module {
	calls := describer(func(c *function.Call) *function.Registry { return c.Env.Functions })
	states := describer(func(c *function.Call) *function.Registry { return catalog.States().For(c.Env).Declarations() })

	return module.Module{
		Name:      "sys",
		SaltFiles: []string{"sysmod"},
		OnProxy:   true,
		Functions: functions(calls, states),
	}
}
