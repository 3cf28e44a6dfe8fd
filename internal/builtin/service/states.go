package service

import (
	"strings"
	"time"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/services"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/state"
)

var states = []state.Function{
	{
		Name: "service.running", Plan: state.With(running), OnWatch: state.With(restart), FollowsOverride: true,
		Doc: "Make sure that a service runs.\n\n" +
			"A watched change restarts it. The agent's own service is restarted once the job has returned.",
	},
	{
		Name: "service.dead", Plan: state.With(dead), OnWatch: state.With(dead), FollowsOverride: true,
		Doc: "Make sure that a service does not run. One that is not installed passes.",
	},
	{
		Name: "service.enabled", Plan: state.With(enabled), FollowsOverride: true,
		Doc: "Make sure that a service starts at boot.",
	},
	{
		Name: "service.disabled", Plan: state.With(disabled), FollowsOverride: true,
		Doc: "Make sure that a service does not start at boot. One that is not installed passes.",
	},
	{
		Name: "service.masked", Plan: planMask(true), Platforms: function.Linux, FollowsOverride: true,
		Doc: "Forbid systemd to start a service.",
	},
	{
		Name: "service.unmasked", Plan: planMask(false), Platforms: function.Linux, FollowsOverride: true,
		Doc: "Make sure that a service has no mask.",
	},
}

// serviceOf returns the service that a state works on.
func serviceOf(c *state.Call, name string) (service, error) {
	if c.Overridden() {
		return siteService{&c.Call, name}, nil
	}
	return local(&c.Call, name)
}

// activityArgs are what service.running and service.dead share.
type activityArgs struct {
	nameArgs
	Enable    value.Value   `arg:"enable=None" doc:"whether it starts at boot; None leaves that alone"`
	Sig       string        `arg:"sig=None" doc:"a regular expression for its process, if its init script has no status"`
	InitDelay time.Duration `arg:"init_delay=None" doc:"the seconds to wait after a start or a stop, before looking"`
	NoBlock   bool          `arg:"no_block=False" doc:"do not wait until it has started or stopped"`
	Timeout   time.Duration `arg:"timeout=None" doc:"the most seconds to wait for it, on Windows"`
}

// enable reads the argument, which may be text from a template.
func (args activityArgs) enable() (enable, given bool, err error) {
	text, isText := args.Enable.(value.Str)
	if !isText {
		return value.Truth(args.Enable), !value.IsNone(args.Enable), nil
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

type runningArgs struct {
	activityArgs
	unmaskArgs
	Reload      bool `arg:"reload=False" doc:"answer a watched change with a reload"`
	FullRestart bool `arg:"full_restart=False" doc:"answer a watched change with a stop and a start"`
	Force       bool `arg:"force=False" doc:"with reload, restart a service that cannot reload"`
	otherArgs
}

// answerToWatch returns what to do about a watched change.
func (args runningArgs) answerToWatch(activity services.Activity) services.Action {
	switch {
	case activity == services.Stopped:
		return services.Start
	case activity == services.Running && args.Reload && args.Force:
		return services.ForceReload
	case activity == services.Running && args.Reload:
		return services.Reload
	case args.FullRestart:
		return services.FullRestart
	}
	return services.Restart
}

func running(c *state.Call, args runningArgs) (state.Plan, error) {
	return planFor(c, args.Name, mustExist, func(p *planner) error {
		if err := p.unmask(args.unmaskArgs); err != nil {
			return err
		}
		activity, err := p.reach(services.Running, args.activityArgs)
		if err != nil {
			return err
		}

		// The engine answers a watch only for a state without changes, and enabling a service does not restart it.
		if len(c.Watched) > 0 && len(p.steps) > 0 && activity == services.Running {
			p.control(args.answerToWatch(activity), args.activityArgs)
		}
		return nil
	})
}

func restart(c *state.Call, args runningArgs) (state.Plan, error) {
	return planFor(c, args.Name, mustExist, func(p *planner) error {
		if err := p.unmask(args.unmaskArgs); err != nil {
			return err
		}
		activity, err := p.service.activity(args.Sig)
		if err != nil {
			return err
		}

		p.control(args.answerToWatch(activity), args.activityArgs)
		return nil
	})
}

type deadArgs struct {
	activityArgs
	otherArgs
}

func dead(c *state.Call, args deadArgs) (state.Plan, error) {
	return planFor(c, args.Name, mayBeMissing, func(p *planner) error {
		_, err := p.reach(services.Stopped, args.activityArgs)
		return err
	})
}

type enabledArgs struct {
	nameArgs
	unmaskArgs
	otherArgs
}

func enabled(c *state.Call, args enabledArgs) (state.Plan, error) {
	return planFor(c, args.Name, mustExist, func(p *planner) error {
		if err := p.unmask(args.unmaskArgs); err != nil {
			return err
		}
		return p.setBoot(true)
	})
}

func disabled(c *state.Call, args bootArgs) (state.Plan, error) {
	return planFor(c, args.Name, mayBeMissing, func(p *planner) error { return p.setBoot(false) })
}

func planMask(wanted bool) state.Planner {
	return state.With(func(c *state.Call, args maskArgs) (state.Plan, error) {
		s, err := serviceOf(c, args.Name)
		if err != nil {
			return state.Plan{}, err
		}
		masked, err := s.masked(args.mask())
		if err != nil {
			return state.Plan{}, err
		}

		subject, outcome := "Service "+args.Name, "unmasked"
		if wanted {
			outcome = "masked"
		}
		if masked == wanted {
			return state.Unchanged(subject + " is already " + outcome), nil
		}

		kind := "masked"
		if args.Runtime {
			kind = "runtime masked"
		}
		changes := value.NewDict().Set(kind, value.NewDict().Set("old", value.Bool(masked)).Set("new", value.Bool(wanted)))
		return state.Change(subject+" is set to be "+outcome, changes, func() (state.Report, error) {
			if err := s.setMask(args.mask(), wanted); err != nil {
				return state.Report{}, err
			}
			return state.Done(subject+" was "+outcome, changes), nil
		}), nil
	})
}
