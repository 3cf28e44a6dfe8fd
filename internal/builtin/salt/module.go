package salt

import "github.com/brinemesh/brine/internal/sls/module"

// Module declares the salt module.
var Module = module.Module{
	Name:   "salt",
	States: stateFunctions,
}
