// Package states lists the state modules.
package states

import (
	"github.com/brinemesh/brine/internal/state"
	"github.com/brinemesh/brine/internal/states/alias"
	"github.com/brinemesh/brine/internal/states/alternatives"
	"github.com/brinemesh/brine/internal/states/archive"
	"github.com/brinemesh/brine/internal/states/beacon"
	"github.com/brinemesh/brine/internal/states/cmd"
	"github.com/brinemesh/brine/internal/states/cron"
	"github.com/brinemesh/brine/internal/states/debconf"
	"github.com/brinemesh/brine/internal/states/environ"
	"github.com/brinemesh/brine/internal/states/event"
	"github.com/brinemesh/brine/internal/states/file"
	"github.com/brinemesh/brine/internal/states/git"
	"github.com/brinemesh/brine/internal/states/grains"
	"github.com/brinemesh/brine/internal/states/group"
	"github.com/brinemesh/brine/internal/states/host"
	"github.com/brinemesh/brine/internal/states/http"
	"github.com/brinemesh/brine/internal/states/ini"
	"github.com/brinemesh/brine/internal/states/iptables"
	"github.com/brinemesh/brine/internal/states/kmod"
	"github.com/brinemesh/brine/internal/states/locale"
	"github.com/brinemesh/brine/internal/states/module"
	"github.com/brinemesh/brine/internal/states/mount"
	"github.com/brinemesh/brine/internal/states/pip"
	"github.com/brinemesh/brine/internal/states/pkg"
	"github.com/brinemesh/brine/internal/states/pkgrepo"
	"github.com/brinemesh/brine/internal/states/reg"
	"github.com/brinemesh/brine/internal/states/salt"
	"github.com/brinemesh/brine/internal/states/schedule"
	"github.com/brinemesh/brine/internal/states/service"
	"github.com/brinemesh/brine/internal/states/ssh"
	"github.com/brinemesh/brine/internal/states/sysctl"
	"github.com/brinemesh/brine/internal/states/test"
	"github.com/brinemesh/brine/internal/states/timezone"
	"github.com/brinemesh/brine/internal/states/user"
	"github.com/brinemesh/brine/internal/states/virtualenv"
)

// Registry returns every state function.
func Registry() *state.Registry {
	return state.NewRegistry(
		alias.Functions,
		alternatives.Functions,
		archive.Functions,
		beacon.Functions,
		cmd.Functions,
		cron.Functions,
		debconf.Functions,
		environ.Functions,
		event.Functions,
		file.Functions,
		git.Functions,
		grains.Functions,
		group.Functions,
		host.Functions,
		http.Functions,
		ini.Functions,
		iptables.Functions,
		kmod.Functions,
		locale.Functions,
		module.Functions,
		mount.Functions,
		pkg.Functions(),
		pip.Functions,
		pkgrepo.Functions,
		reg.Functions,
		salt.Functions,
		schedule.Functions,
		service.Functions,
		ssh.Functions,
		sysctl.Functions,
		test.Functions,
		timezone.Functions,
		user.Functions,
		virtualenv.Functions,
	)
}
