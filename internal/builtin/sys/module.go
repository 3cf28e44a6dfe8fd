package sys

import (
	"slices"

	"github.com/brinemesh/brine/internal/sls/module"
)

// Module returns the sys module, which works on the others in a catalog.
func Module(catalog *module.Catalog) module.Module {
	return module.Module{
		Name:      "sys",
		SaltFiles: []string{"sysmod"},
		OnProxy:   true,
		Functions: slices.Concat(functions, StateFunctions(catalog.States)),
	}
}
