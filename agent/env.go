package agent

import (
	"context"

	"github.com/rs/zerolog"

	"github.com/brinemesh/brine/internal/daemon/config"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
)

// role holds the parts of a function.Env in which the daemon and `brine call` differ.
type role struct {
	// connected says that a controller is in use.
	connected   bool
	jobs        function.Jobs
	schedule    function.Schedule
	fireLocally func(ctx context.Context, tag string, data *value.Dict) error
	terminal    zerolog.Logger
}

// sharedEnv returns the parts that an instance has from its start. They are all that a function gets when it runs for
// id_function, master_type or a custom grain.
func (in *instance) sharedEnv() function.Env {
	env := function.Env{
		ID: in.settings.ID, Settings: config.SettingsOf(in.settings.Opts), CacheDir: in.settings.CacheDir, Log: in.log,

		Functions:  in.rules.Functions(in.extensions.Functions()),
		StateGate:  in.rules.CheckState,
		Extensions: in.extensions,

		Grains: in.visibleGrains(), Returners: in.returners, Beacons: in.beacons,
	}

	if in.device != nil {
		env.Device = &in.device.Device
	}
	return env
}

// setOpt changes a setting for all later jobs. It must come before any goroutine uses the Env.
func (in *instance) setOpt(key string, v value.Value) {
	in.env.Settings = config.SettingsOf(in.settings.Opts.Set(key, v))
}

// takeRole builds the Env that jobs run in. It needs the content, and must come before any goroutine uses the Env.
func (in *instance) takeRole(r role) {
	env := in.sharedEnv()
	env.Files, env.Pillar, env.Mine, env.Tops = in.content.files, in.pillar, in.content.mine, in.content.tops
	env.Jobs, env.Schedule, env.FireLocally, env.Terminal = r.jobs, r.schedule, r.fireLocally, r.terminal
	if r.connected {
		env.Events = in
	}

	// The instance's parts hold the pointer.
	*in.env = *function.NewEnv(env)
}
