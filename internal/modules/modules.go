// Package modules lists the execution modules.
package modules

import (
	"sync"

	"github.com/brinemesh/brine/internal/module"
	"github.com/brinemesh/brine/internal/modules/cmd"
	"github.com/brinemesh/brine/internal/modules/environ"
	"github.com/brinemesh/brine/internal/modules/event"
	"github.com/brinemesh/brine/internal/modules/grains"
	"github.com/brinemesh/brine/internal/modules/saltutil"
	"github.com/brinemesh/brine/internal/modules/state"
	"github.com/brinemesh/brine/internal/modules/sys"
	"github.com/brinemesh/brine/internal/modules/test"
	"github.com/brinemesh/brine/internal/states"
)

// Registry returns every execution function.
func Registry() *module.Registry {
	stateFunctions := sync.OnceValue(states.Registry)
	return module.NewRegistry(
		cmd.Functions,
		environ.Functions,
		event.Functions,
		grains.Functions,
		saltutil.Functions,
		state.Functions(stateFunctions),
		sys.Functions,
		sys.StateFunctions(stateFunctions),
		test.Functions,
	)
}
