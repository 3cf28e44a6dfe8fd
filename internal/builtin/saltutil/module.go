// Package saltutil manages the agent's jobs and refreshes its data.
package saltutil

import (
	"slices"

	"github.com/brinemesh/brine/internal/sls/module"
)

// Module declares the saltutil module.
var Module = module.Module{
	Name:      "saltutil",
	OnProxy:   true,
	Functions: slices.Concat(jobFunctions(), refreshFunctions, cacheFunctions, controllerFunctions, agentSyncFunctions()),
}
