package saltutil

import (
	"slices"

	"github.com/brinemesh/brine/internal/sls/module"
)

// Module declares the saltutil module.
var Module = module.Module{
	Name:      "saltutil",
	OnProxy:   true,
	Functions: slices.Concat(functions, cacheFunctions, controllerFunctions, syncFunctions()),
}
