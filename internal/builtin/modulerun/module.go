package modulerun

import "github.com/brinemesh/brine/internal/sls/module"

// Module declares the states named module.*.
var Module = module.Module{
	Name:    "module",
	OnProxy: true,
	States:  stateFunctions,
}
