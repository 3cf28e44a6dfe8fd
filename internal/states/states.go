// Package states lists the state modules.
package states

import (
	"github.com/brinemesh/brine/internal/state"
	"github.com/brinemesh/brine/internal/states/alias"
	"github.com/brinemesh/brine/internal/states/archive"
	"github.com/brinemesh/brine/internal/states/beacon"
	"github.com/brinemesh/brine/internal/states/cmd"
	"github.com/brinemesh/brine/internal/states/environ"
	"github.com/brinemesh/brine/internal/states/event"
	"github.com/brinemesh/brine/internal/states/file"
	"github.com/brinemesh/brine/internal/states/grains"
	"github.com/brinemesh/brine/internal/states/group"
	"github.com/brinemesh/brine/internal/states/module"
	"github.com/brinemesh/brine/internal/states/salt"
	"github.com/brinemesh/brine/internal/states/schedule"
	"github.com/brinemesh/brine/internal/states/ssh"
	"github.com/brinemesh/brine/internal/states/test"
	"github.com/brinemesh/brine/internal/states/user"
)

// Registry returns every state function.
func Registry() *state.Registry {
	return state.NewRegistry(
		alias.Functions,
		archive.Functions,
		beacon.Functions,
		cmd.Functions,
		environ.Functions,
		event.Functions,
		file.Functions,
		grains.Functions,
		group.Functions,
		module.Functions,
		salt.Functions,
		ssh.Functions,
		schedule.Functions,
		test.Functions,
		user.Functions,
	)
}
