// Package service starts, stops and enables services.
package service

import (
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/services"
	"github.com/brinemesh/brine/internal/lang/glob"
	"github.com/brinemesh/brine/internal/lang/value"
)

const (
	unmaskParams  = "unmask:bool=False, unmask_runtime:bool=False"
	controlParams = "name:str, no_block:bool=False, " + unmaskParams
	maskParams    = "name:str, runtime:bool=False, !root=None"
	setBootParams = "name:str, ~no_block=False(it starts and stops nothing), "
	bootParams    = "!root=None, !runlevels=None, **kwargs"
	ownService    = "\n\nIf it is the agent's own service, this happens once the job has returned."
)

var functions = []function.Function{
	{Name: "service.start", Params: controlParams, Platforms: services.Platforms, OldRun: control(services.Start), Doc: "Start a service.\n\nno_block does not wait for it. unmask and unmask_runtime first lift a mask."},
	{Name: "service.stop", Params: "name:str, no_block:bool=False", Platforms: services.Platforms, OldRun: control(services.Stop), Doc: "Stop a service." + ownService},
	{Name: "service.restart", Params: controlParams, Platforms: services.Platforms, OldRun: control(services.Restart), Doc: "Restart a service." + ownService},
	{Name: "service.full_restart", Params: controlParams, Platforms: services.Platforms, OldRun: control(services.FullRestart), Doc: "Stop a service and start it." + ownService},
	{Name: "service.reload", Params: controlParams, Platforms: services.Platforms, OldRun: control(services.Reload), Doc: "Have a service read its settings again."},
	{Name: "service.force_reload", Params: controlParams, Platforms: services.Platforms, OldRun: control(services.ForceReload), Doc: "Reload a service, or restart one that cannot reload."},
	{Name: "service.status", Params: "name:str, sig:str=None", Platforms: services.Platforms, ReadOnly: true, OldRun: status,
		Doc: "Return whether a service runs or, for a pattern, whether each that fits does.\n\nsig is a regular expression to look for among the processes instead, except under systemd."},
	{Name: "service.available", Params: "name:str", Platforms: services.Platforms, ReadOnly: true, OldRun: ask(services.Service.Available, true), Doc: "Return whether a service is installed."},
	{Name: "service.missing", Params: "name:str", Platforms: services.Platforms, ReadOnly: true, OldRun: ask(services.Service.Available, false), Doc: "Return whether a service is not installed."},
	{Name: "service.enabled", Params: "name:str, " + bootParams, Platforms: services.Platforms, ReadOnly: true, OldRun: ask(isEnabled, true), Doc: "Return whether a service starts at boot."},
	{Name: "service.disabled", Params: "name:str, !root=None", Platforms: services.Platforms, ReadOnly: true, OldRun: ask(isEnabled, false), Doc: "Return whether a service does not start at boot."},
	{Name: "service.enable", Params: setBootParams + unmaskParams + ", " + bootParams, Platforms: services.Platforms, OldRun: setBoot(true), Doc: "Have a service start at boot."},
	{Name: "service.disable", Params: setBootParams + bootParams, Platforms: services.Platforms, OldRun: setBoot(false), Doc: "Keep a service from starting at boot."},
	{Name: "service.get_all", Params: "!root=None", Platforms: services.Platforms, ReadOnly: true, OldRun: listAll, Doc: "List the services."},
	{Name: "service.get_running", Platforms: services.Platforms, ReadOnly: true, OldRun: listRunning, Doc: "List the services that run."},
	{Name: "service.get_enabled", Params: "!root=None", Platforms: services.Platforms, ReadOnly: true, OldRun: listByBoot(services.Enabled), Doc: "List the services that start at boot."},
	{Name: "service.get_disabled", Params: "!root=None", Platforms: services.Platforms, ReadOnly: true, OldRun: listByBoot(services.Disabled), Doc: "List the services that do not start at boot."},

	{Name: "service.get_static", Params: "!root=None", Platforms: function.Linux, ReadOnly: true, OldRun: listByBoot(services.Fixed), Doc: "List systemd's units that can be neither enabled nor disabled."},
	{Name: "service.mask", Params: maskParams, Platforms: function.Linux, OldRun: setMask(true), Doc: "Forbid systemd to start a service: for good, or with runtime until the next boot."},
	{Name: "service.unmask", Params: maskParams, Platforms: function.Linux, OldRun: setMask(false), Doc: "Lift a service's mask."},
	{Name: "service.masked", Params: maskParams, Platforms: function.Linux, ReadOnly: true, OldRun: masked, Doc: "Return whether a service is masked."},
	{Name: "service.systemctl_reload", Platforms: function.Linux, OldRun: daemonReload, Doc: "Have systemd read its units again."},
	{Name: "service.show", Params: "name:str, !root=None", Platforms: function.Linux, ReadOnly: true, OldRun: show, Doc: "Return the properties of a systemd unit."},
}

type handler = func(*function.Call) (value.Value, error)

// act returns a function that lifts the masks that its call asks it to, and then does something to the service.
func act(do func(*function.Call, services.Service) error) handler {
	return func(c *function.Call) (value.Value, error) {
		service, err := services.Named(c, c.Str("name"))
		if err != nil {
			return value.None, err
		}
		for _, runtime := range service.MasksToLift() {
			if err := service.SetMask(false, runtime); err != nil {
				return value.None, err
			}
		}
		return value.True, do(c, service)
	}
}

func control(action services.Action) handler {
	return act(func(c *function.Call, service services.Service) error {
		_, err := service.Control(action, !c.Bool("no_block"))
		return err
	})
}

func setBoot(enabled bool) handler {
	return act(func(_ *function.Call, service services.Service) error { return service.SetBoot(enabled) })
}

func setMask(masked bool) handler {
	return act(func(c *function.Call, service services.Service) error {
		return service.SetMask(masked, c.Bool("runtime"))
	})
}

func ask(question func(services.Service) (bool, error), expected bool) handler {
	return func(c *function.Call) (value.Value, error) {
		service, err := services.Named(c, c.Str("name"))
		if err != nil {
			return value.None, err
		}
		answer, err := question(service)
		return value.Bool(answer == expected), err
	}
}

func isEnabled(service services.Service) (bool, error) {
	boot, err := service.Boot()
	return boot != services.Disabled, err
}

func masked(c *function.Call) (value.Value, error) {
	service, err := services.Named(c, c.Str("name"))
	return value.Bool(service.Masked(c.Bool("runtime"))), err
}

func isRunning(c *function.Call, name, sig string) (value.Value, error) {
	service, err := services.Named(c, name)
	if err != nil {
		return value.None, err
	}
	activity, err := service.Activity(sig)
	return value.Bool(activity == services.Running), err
}

func status(c *function.Call) (value.Value, error) {
	pattern := c.Str("name")
	if !glob.HasMagic(pattern) {
		return isRunning(c, pattern, c.Str("sig"))
	}
	names, err := namesWhere(c, func(_ services.Manager, name string) (bool, error) { return glob.Match(pattern, name), nil })
	statuses := value.NewDict()
	for _, name := range names {
		running, err := isRunning(c, name, c.Str("sig"))
		if err != nil {
			return value.None, err
		}
		statuses.Set(name, running)
	}
	return statuses, err
}
