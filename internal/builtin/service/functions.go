package service

import (
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/services"
	"github.com/brinemesh/brine/internal/lang/glob"
	"github.com/brinemesh/brine/internal/lang/value"
)

const ownService = "\n\nIf it is the agent's own service, this happens once the job has returned."

var functions = []function.Function{
	{Name: "service.start", Run: control(services.Start), Doc: "Start a service."},
	{
		Name: "service.stop", Run: control(services.Stop, function.Without("unmask", "unmask_runtime")),
		Doc: "Stop a service." + ownService,
	},
	{Name: "service.restart", Run: control(services.Restart), Doc: "Restart a service." + ownService},
	{Name: "service.full_restart", Run: control(services.FullRestart), Doc: "Stop a service and start it." + ownService},
	{Name: "service.reload", Run: control(services.Reload), Doc: "Have a service read its settings again."},
	{
		Name: "service.force_reload", Run: control(services.ForceReload),
		Doc: "Reload a service, or restart one that cannot reload.",
	},
	{Name: "service.enable", Run: setBoot(true), Doc: "Have a service start at boot."},
	{
		Name: "service.disable", Run: setBoot(false, function.Without("unmask", "unmask_runtime")),
		Doc: "Keep a service from starting at boot.",
	},

	{
		Name: "service.status", Run: function.With(status), ReadOnly: true,
		Doc: "Return whether a service runs or, for a pattern, whether each that fits does.",
	},
	{Name: "service.available", Run: askAvailable(true), ReadOnly: true, Doc: "Return whether a service is installed."},
	{Name: "service.missing", Run: askAvailable(false), ReadOnly: true, Doc: "Return whether a service is not installed."},
	{
		Name: "service.enabled", Run: function.With(isEnabled), ReadOnly: true,
		Doc: "Return whether a service starts at boot.",
	},
	{
		Name: "service.disabled", Run: function.With(isDisabled), ReadOnly: true,
		Doc: "Return whether a service does not start at boot.",
	},

	{Name: "service.get_all", Run: function.With(listAll), ReadOnly: true, Doc: "List the services."},
	{Name: "service.get_running", Run: function.Plain(listRunning), ReadOnly: true, Doc: "List the services that run."},
	{
		Name: "service.get_enabled", Run: listByBoot(services.Enabled), ReadOnly: true,
		Doc: "List the services that start at boot.",
	},
	{
		Name: "service.get_disabled", Run: listByBoot(services.Disabled), ReadOnly: true,
		Doc: "List the services that do not start at boot.",
	},

	{
		Name: "service.get_static", Run: listByBoot(services.Fixed), Platforms: function.Linux, ReadOnly: true,
		Doc: "List systemd's units that can be neither enabled nor disabled.",
	},
	{Name: "service.mask", Run: setMask(true), Platforms: function.Linux, Doc: "Forbid systemd to start a service."},
	{Name: "service.unmask", Run: setMask(false), Platforms: function.Linux, Doc: "Lift a service's mask."},
	{
		Name: "service.masked", Run: function.With(isMasked), Platforms: function.Linux, ReadOnly: true,
		Doc: "Return whether a service is masked.",
	},
	{
		Name: "service.systemctl_reload", Run: function.Plain(daemonReload), Platforms: function.Linux,
		Doc: "Have systemd read its units again.",
	},
	{
		Name: "service.show", Run: function.With(show), Platforms: function.Linux, ReadOnly: true,
		Doc: "Return the properties of a systemd unit.",
	},
}

type nameArgs struct {
	Name string `arg:"name" doc:"the service"`
}

type rootArgs struct {
	Root function.Refused `arg:"root=None"`
}

// otherArgs end the arguments of whatever concerns the boot.
type otherArgs struct {
	rootArgs
	Runlevels function.Refused `arg:"runlevels=None"`
	_         function.IgnoredKeywords
}

type unmaskArgs struct {
	Unmask        bool `arg:"unmask=False" doc:"first lift its mask"`
	UnmaskRuntime bool `arg:"unmask_runtime=False" doc:"first lift a mask that lasts until the next boot"`
}

// masksToLift returns those of a service's masks that the arguments ask to lift.
func (args unmaskArgs) masksToLift(s service) ([]services.Mask, error) {
	var asked []services.Mask
	if args.Unmask {
		asked = append(asked, services.LastingMask)
	}
	if args.UnmaskRuntime {
		asked = append(asked, services.RuntimeMask)
	}

	var present []services.Mask
	for _, mask := range asked {
		masked, err := s.masked(mask)
		if err != nil {
			return nil, err
		}
		if masked {
			present = append(present, mask)
		}
	}
	return present, nil
}

// unmasked returns the service with a name, once the masks that the arguments ask to lift are gone.
func (args unmaskArgs) unmasked(c *function.Call, name string) (localService, error) {
	s, err := local(c, name)
	if err != nil {
		return s, err
	}
	masks, err := args.masksToLift(s)
	if err != nil {
		return s, err
	}

	for _, mask := range masks {
		if err := s.setMask(mask, false); err != nil {
			return s, err
		}
	}
	return s, nil
}

type controlArgs struct {
	nameArgs
	NoBlock bool `arg:"no_block=False" doc:"do not wait until it is done"`
	unmaskArgs
}

func control(action services.Action, options ...function.Option) function.Handler {
	return function.With(func(c *function.Call, args controlArgs) (value.Value, error) {
		s, err := args.unmasked(c, args.Name)
		if err != nil {
			return value.None, err
		}

		_, err = s.control(action, waiting{noBlock: args.NoBlock})
		return value.True, err
	}, options...)
}

type setBootArgs struct {
	nameArgs
	_ function.NoEffect `arg:"no_block=False" doc:"it starts and stops nothing"`
	unmaskArgs
	otherArgs
}

func setBoot(enabled bool, options ...function.Option) function.Handler {
	return function.With(func(c *function.Call, args setBootArgs) (value.Value, error) {
		s, err := args.unmasked(c, args.Name)
		if err != nil {
			return value.None, err
		}
		return value.True, s.setBoot(enabled)
	}, options...)
}

type statusArgs struct {
	Name string `arg:"name" doc:"the service, or a pattern such as php*"`
	Sig  string `arg:"sig=None" doc:"a regular expression to look for among the processes instead, except under systemd"`
}

func status(c *function.Call, args statusArgs) (value.Value, error) {
	if !glob.HasMagic(args.Name) {
		return isRunning(c, args.Name, args.Sig)
	}

	names, err := namesWhere(c.Ctx, func(_ services.Manager, name string) (bool, error) {
		return glob.Match(args.Name, name), nil
	})
	if err != nil {
		return value.None, err
	}

	statuses := value.NewDict()
	for _, name := range names {
		running, err := isRunning(c, name, args.Sig)
		if err != nil {
			return value.None, err
		}
		statuses.Set(name, running)
	}
	return statuses, nil
}

func isRunning(c *function.Call, name, sig string) (value.Value, error) {
	s, err := local(c, name)
	if err != nil {
		return value.None, err
	}

	activity, err := s.activity(sig)
	return value.Bool(activity == services.Running), err
}

// askAvailable returns the code that reports whether a service's being installed is as expected.
func askAvailable(expected bool) function.Handler {
	return function.With(func(c *function.Call, args nameArgs) (value.Value, error) {
		s, err := local(c, args.Name)
		if err != nil {
			return value.None, err
		}

		available, err := s.available()
		return value.Bool(available == expected), err
	})
}

type bootArgs struct {
	nameArgs
	otherArgs
}

type unitArgs struct {
	nameArgs
	rootArgs
}

func isEnabled(c *function.Call, args bootArgs) (value.Value, error) {
	boot, err := bootOf(c, args.Name)
	return value.Bool(boot != services.Disabled), err
}

func isDisabled(c *function.Call, args unitArgs) (value.Value, error) {
	boot, err := bootOf(c, args.Name)
	return value.Bool(boot == services.Disabled), err
}

func bootOf(c *function.Call, name string) (services.Boot, error) {
	s, err := local(c, name)
	if err != nil {
		return services.Disabled, err
	}
	return s.boot()
}
