// Package builtin lists the modules that are built in. Each is a package beneath this one.
package builtin

import (
	"sync"

	"github.com/brinemesh/brine/internal/builtin/aliases"
	"github.com/brinemesh/brine/internal/builtin/alternatives"
	"github.com/brinemesh/brine/internal/builtin/archive"
	"github.com/brinemesh/brine/internal/builtin/beacons"
	"github.com/brinemesh/brine/internal/builtin/cmd"
	"github.com/brinemesh/brine/internal/builtin/config"
	"github.com/brinemesh/brine/internal/builtin/cp"
	"github.com/brinemesh/brine/internal/builtin/cron"
	"github.com/brinemesh/brine/internal/builtin/debconf"
	"github.com/brinemesh/brine/internal/builtin/defaults"
	"github.com/brinemesh/brine/internal/builtin/device"
	"github.com/brinemesh/brine/internal/builtin/disk"
	"github.com/brinemesh/brine/internal/builtin/dnsutil"
	"github.com/brinemesh/brine/internal/builtin/environ"
	"github.com/brinemesh/brine/internal/builtin/event"
	"github.com/brinemesh/brine/internal/builtin/file"
	"github.com/brinemesh/brine/internal/builtin/git"
	"github.com/brinemesh/brine/internal/builtin/grains"
	"github.com/brinemesh/brine/internal/builtin/group"
	"github.com/brinemesh/brine/internal/builtin/hashutil"
	"github.com/brinemesh/brine/internal/builtin/hosts"
	"github.com/brinemesh/brine/internal/builtin/http"
	"github.com/brinemesh/brine/internal/builtin/ini"
	"github.com/brinemesh/brine/internal/builtin/iptables"
	"github.com/brinemesh/brine/internal/builtin/kmod"
	"github.com/brinemesh/brine/internal/builtin/locale"
	"github.com/brinemesh/brine/internal/builtin/log"
	"github.com/brinemesh/brine/internal/builtin/match"
	"github.com/brinemesh/brine/internal/builtin/mine"
	"github.com/brinemesh/brine/internal/builtin/modulerun"
	"github.com/brinemesh/brine/internal/builtin/mount"
	"github.com/brinemesh/brine/internal/builtin/network"
	"github.com/brinemesh/brine/internal/builtin/pillar"
	"github.com/brinemesh/brine/internal/builtin/pip"
	"github.com/brinemesh/brine/internal/builtin/pkg"
	"github.com/brinemesh/brine/internal/builtin/pkgrepo"
	"github.com/brinemesh/brine/internal/builtin/ps"
	"github.com/brinemesh/brine/internal/builtin/random"
	"github.com/brinemesh/brine/internal/builtin/reg"
	"github.com/brinemesh/brine/internal/builtin/salt"
	"github.com/brinemesh/brine/internal/builtin/saltutil"
	"github.com/brinemesh/brine/internal/builtin/schedule"
	"github.com/brinemesh/brine/internal/builtin/service"
	"github.com/brinemesh/brine/internal/builtin/shadow"
	"github.com/brinemesh/brine/internal/builtin/slsutil"
	"github.com/brinemesh/brine/internal/builtin/ssh"
	"github.com/brinemesh/brine/internal/builtin/state"
	"github.com/brinemesh/brine/internal/builtin/status"
	"github.com/brinemesh/brine/internal/builtin/sys"
	"github.com/brinemesh/brine/internal/builtin/sysctl"
	"github.com/brinemesh/brine/internal/builtin/system"
	"github.com/brinemesh/brine/internal/builtin/test"
	"github.com/brinemesh/brine/internal/builtin/timezone"
	"github.com/brinemesh/brine/internal/builtin/user"
	"github.com/brinemesh/brine/internal/builtin/virtualenv"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/sls/module"
	slsstate "github.com/brinemesh/brine/internal/sls/state"
)

// Catalog returns every built-in module.
var Catalog = sync.OnceValue(func() *module.Catalog {
	catalog := &module.Catalog{}
	catalog.Add(
		aliases.Module,
		alternatives.Module,
		archive.Module,
		beacons.Module,
		cmd.Module,
		config.Module,
		cp.Module,
		cron.Module,
		debconf.Module,
		defaults.Module,
		device.Module,
		disk.Module,
		dnsutil.Module,
		environ.Module,
		event.Module,
		file.Module,
		git.Module,
		grains.Module,
		group.Module,
		hashutil.Module,
		hosts.Module,
		http.Module,
		ini.Module,
		iptables.Module,
		kmod.Module,
		locale.Module,
		log.Module,
		match.Module,
		mine.Module,
		modulerun.Module,
		mount.Module,
		network.Module,
		pillar.Module,
		pip.Module,
		pkg.Module,
		pkgrepo.Module,
		ps.Module,
		random.Module,
		reg.Module,
		salt.Module,
		saltutil.Module,
		schedule.Module,
		service.Module,
		shadow.Module,
		slsutil.Module,
		ssh.Module,
		state.Module(catalog),
		status.Module,
		sys.Module(catalog),
		sysctl.Module,
		system.Module,
		test.Module(catalog),
		timezone.Module,
		user.Module,
		virtualenv.Module,
	)
	return catalog
})

// Functions returns every built-in execution function.
func Functions() *function.Registry { return Catalog().Functions() }

// States returns every built-in state function.
func States() *slsstate.Registry { return Catalog().States() }
