// Package states lists the state modules.
package states

import (
	"github.com/brinemesh/brine/internal/state"
	"github.com/brinemesh/brine/internal/states/test"
)

// Registry returns every state function.
func Registry() *state.Registry {
	return state.NewRegistry(
		test.Functions,
	)
}
