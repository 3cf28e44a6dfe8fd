package state

import "github.com/brinemesh/brine/internal/sls/module"

// Module returns the state module, which works on the others in a catalog.
func Module(catalog *module.Catalog) module.Module {
	return module.Module{
		Name:      "state",
		OnProxy:   true,
		Functions: functions(catalog.States),
	}
}
