package function

import (
	"context"

	"github.com/brinemesh/brine/internal/lang/value"
)

// Beacons is an agent's own table of beacons: those of its settings, as changed
// since the daemon started. It maps names to configurations, and "enabled" to a
// truth value. All the agent's processes share it.
type Beacons interface {
	// Own returns a copy of the table.
	Own() (*value.Dict, error)
	// Edit changes the table under a lock, unless edit fails. The daemon follows.
	Edit(ctx context.Context, edit func(own *value.Dict) error) error
	// Check says why a beacon could not run with a configuration, or returns nil.
	Check(c *Call, name string, config value.Value) error
	// Available returns the sorted names of the kinds of beacon.
	Available(ctx context.Context) []string
}

// WithBeaconEnabled returns a copy of a beacon's configuration that switches it on or off.
func WithBeaconEnabled(config value.Value, on bool) *value.List {
	items, _ := value.Sequence(value.Clone(config))
	found := false
	for _, item := range items {
		if options, _ := item.(*value.Dict); options.Has("enabled") {
			found = true
			options.Set("enabled", value.Bool(on))
		}
	}

	if !found {
		items = append(items, value.NewDict().Set("enabled", value.Bool(on)))
	}
	return value.NewList(items...)
}
