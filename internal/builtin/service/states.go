package service

import (
	"strings"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/services"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/state"
)

const (
	activityParams    = "name:str, enable=None, sig:str=None, init_delay:float=None, no_block:bool=False, timeout:float=None, "
	unmaskParamsState = "unmask:bool=False, unmask_runtime:bool=False, "
	otherParams       = "!root=None, !runlevels=None, **kwargs"
	maskParamsState   = "name:str, runtime:bool=False"
)

var stateFunctions = []state.Function{
	{Name: "service.running", Params: activityParams + unmaskParamsState + "reload:bool=False, full_restart:bool=False, force:bool=False, " + otherParams, Platforms: services.Platforms, OldPlan: running, OldOnWatch: restart,
		Doc: "Make sure that a service runs and, with enable, that it does or does not start at boot.\n\n" +
			"A watched change restarts it. With reload it is reloaded instead, with force too it is force-reloaded, and with full_restart it is stopped and started. " +
			"init_delay waits that many seconds after a start, and no_block does not wait at all. unmask and unmask_runtime first lift a mask. " +
			"timeout bounds the wait on Windows. " +
			"sig is a regular expression that finds its process, for an init script that has no status. The agent's own service is restarted once the job has returned."},
	{Name: "service.dead", Params: activityParams + otherParams, Platforms: services.Platforms, OldPlan: dead, OldOnWatch: dead,
		Doc: "Make sure that a service does not run and, with enable, that it does or does not start at boot. One that is not installed passes."},
	{Name: "service.enabled", Params: "name:str, " + unmaskParamsState + otherParams, Platforms: services.Platforms, OldPlan: enabled, Doc: "Make sure that a service starts at boot."},
	{Name: "service.disabled", Params: "name:str, " + otherParams, Platforms: services.Platforms, OldPlan: disabled, Doc: "Make sure that a service does not start at boot. One that is not installed passes."},
	{Name: "service.masked", Params: maskParamsState, Platforms: function.Linux, OldPlan: mask(true), Doc: "Forbid systemd to start a service: for good, or with runtime until the next boot."},
	{Name: "service.unmasked", Params: maskParamsState, Platforms: function.Linux, OldPlan: mask(false), Doc: "Make sure that a service has no mask, or with runtime none that lasts until the next boot."},
}

func running(c *state.Call) (state.Plan, error) {
	return planFor(c, true, func(w *work) error { return w.reach(services.Running) })
}

func dead(c *state.Call) (state.Plan, error) {
	return planFor(c, false, func(w *work) error { return w.reach(services.Stopped) })
}

func enabled(c *state.Call) (state.Plan, error) {
	return planFor(c, true, func(w *work) error { return w.setBoot(true) })
}

func disabled(c *state.Call) (state.Plan, error) {
	return planFor(c, false, func(w *work) error { return w.setBoot(false) })
}

func restart(c *state.Call) (state.Plan, error) {
	return planFor(c, true, func(w *work) error {
		activity, err := w.service.Activity(c.Str("sig"))
		w.answerWatch(activity)
		return err
	})
}

// enableArgument reads enable, which may be text from a template.
func enableArgument(c *state.Call) (enable, given bool, err error) {
	text, isText := c.Value("enable").(value.Str)
	if !isText {
		return value.Truth(c.Value("enable")), c.Has("enable"), nil
	}
	switch strings.ToLower(string(text)) {
	case "true", "1":
		return true, true, nil
	case "false", "0":
		return false, true, nil
	case "", "none":
		return false, false, nil
	}
	return false, false, function.BadArgument("enable must be True or False")
}

func mask(wanted bool) state.OldPlanner {
	return func(c *state.Call) (state.Plan, error) {
		service, err := services.Named(&c.Call, c.Str("name"))
		runtime, kind, outcome := c.Bool("runtime"), "masked", "masked"
		if runtime {
			kind = "runtime masked"
		}
		if !wanted {
			outcome = "unmasked"
		}
		subject := "Service " + service.Name
		if err != nil || service.Masked(runtime) == wanted {
			return state.Unchanged(subject + " is already " + outcome), err
		}
		changes := value.NewDict().Set(kind, value.NewDict().Set("old", value.Bool(!wanted)).Set("new", value.Bool(wanted)))
		return state.Change(subject+" is set to be "+outcome, changes, func() (state.Report, error) {
			if err := service.SetMask(wanted, runtime); err != nil {
				return state.Report{}, err
			}
			return state.Done(subject+" was "+outcome, changes), nil
		}), nil
	}
}
