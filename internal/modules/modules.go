// Package modules lists the execution modules.
package modules

import (
	"sync"

	"github.com/brinemesh/brine/internal/module"
	"github.com/brinemesh/brine/internal/modules/aliases"
	"github.com/brinemesh/brine/internal/modules/alternatives"
	"github.com/brinemesh/brine/internal/modules/archive"
	"github.com/brinemesh/brine/internal/modules/beacons"
	"github.com/brinemesh/brine/internal/modules/cmd"
	"github.com/brinemesh/brine/internal/modules/config"
	"github.com/brinemesh/brine/internal/modules/cp"
	"github.com/brinemesh/brine/internal/modules/debconf"
	"github.com/brinemesh/brine/internal/modules/defaults"
	"github.com/brinemesh/brine/internal/modules/disk"
	"github.com/brinemesh/brine/internal/modules/environ"
	"github.com/brinemesh/brine/internal/modules/event"
	"github.com/brinemesh/brine/internal/modules/file"
	"github.com/brinemesh/brine/internal/modules/grains"
	"github.com/brinemesh/brine/internal/modules/group"
	"github.com/brinemesh/brine/internal/modules/hashutil"
	"github.com/brinemesh/brine/internal/modules/log"
	"github.com/brinemesh/brine/internal/modules/match"
	"github.com/brinemesh/brine/internal/modules/mine"
	"github.com/brinemesh/brine/internal/modules/pillar"
	"github.com/brinemesh/brine/internal/modules/pip"
	"github.com/brinemesh/brine/internal/modules/pkg"
	"github.com/brinemesh/brine/internal/modules/ps"
	"github.com/brinemesh/brine/internal/modules/random"
	"github.com/brinemesh/brine/internal/modules/saltutil"
	"github.com/brinemesh/brine/internal/modules/schedule"
	"github.com/brinemesh/brine/internal/modules/shadow"
	"github.com/brinemesh/brine/internal/modules/slsutil"
	"github.com/brinemesh/brine/internal/modules/ssh"
	"github.com/brinemesh/brine/internal/modules/state"
	"github.com/brinemesh/brine/internal/modules/status"
	"github.com/brinemesh/brine/internal/modules/sys"
	"github.com/brinemesh/brine/internal/modules/test"
	"github.com/brinemesh/brine/internal/modules/user"
	"github.com/brinemesh/brine/internal/modules/virtualenv"
	"github.com/brinemesh/brine/internal/states"
)

// Registry returns every execution function.
func Registry() *module.Registry {
	stateFunctions := sync.OnceValue(states.Registry)
	return module.NewRegistry(
		aliases.Functions,
		alternatives.Functions,
		archive.Functions,
		beacons.Functions,
		cmd.Functions,
		config.Functions,
		cp.Functions,
		debconf.Functions,
		defaults.Functions,
		disk.Functions,
		environ.Functions,
		event.Functions,
		file.Functions,
		grains.Functions,
		group.Functions,
		hashutil.Functions,
		log.Functions,
		match.Functions,
		mine.Functions,
		pillar.Functions,
		pip.Functions,
		pkg.Functions(),
		ps.Functions,
		random.Functions,
		saltutil.CacheFunctions,
		saltutil.Functions,
		saltutil.ControllerFunctions,
		saltutil.SyncFunctions(),
		shadow.Functions,
		schedule.Functions,
		slsutil.Functions,
		ssh.Functions,
		status.Functions,
		user.Functions,
		state.Functions(stateFunctions),
		sys.Functions,
		sys.StateFunctions(stateFunctions),
		test.Functions,
		virtualenv.Functions,
	)
}
