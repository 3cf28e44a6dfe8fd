package service

import (
	"context"
	"fmt"
	"strings"

	"github.com/brinemesh/brine/internal/host/retry"
	"github.com/brinemesh/brine/internal/host/services"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/state"
)

// planner collects the steps that a state must take with a service.
type planner struct {
	ctx     context.Context
	name    string
	service service

	steps []step
	// already lists what holds without a step.
	already []string
}

// step is one change to a service.
type step struct {
	// outcome completes "The service is set to be".
	outcome string
	// change is its entry in the state's changes: for a start or a stop, whether the service then runs.
	change value.Value
	// apply returns what it did, in words that follow the service's name.
	apply func() (string, error)
}

// presence says what a state makes of a service that is not installed.
type presence int

const (
	mustExist presence = iota
	mayBeMissing
)

// planFor returns the plan of the steps that collect finds for an installed service.
func planFor(c *state.Call, name string, need presence, collect func(*planner) error) (state.Plan, error) {
	s, err := serviceOf(c, name)
	if err != nil {
		return state.Plan{}, err
	}
	available, err := s.available()
	if err != nil {
		return state.Plan{}, err
	}

	subject := "Service " + name
	switch {
	case available:
	case need == mayBeMissing:
		return state.Unchanged(subject + " is not present"), nil
	case c.Test:
		return state.Change(subject+" is not present, but an earlier state may install it", nil, nil), nil
	default:
		return state.Plan{}, &services.UnavailableError{Name: name, Manager: s.manager()}
	}

	p := &planner{ctx: c.Ctx, name: name, service: s}
	if err := collect(p); err != nil {
		return state.Plan{}, err
	}

	// Even with nothing to do, a real run has the manager read a changed unit.
	if len(p.steps) == 0 {
		plan := state.Unchanged(subject + " is already " + strings.Join(p.already, " and "))
		plan.Apply = func() (state.Report, error) { return plan.Report, s.refresh() }
		return plan, nil
	}

	var outcomes []string
	for _, step := range p.steps {
		outcomes = append(outcomes, step.outcome)
	}
	return state.Change(subject+" is set to be "+strings.Join(outcomes, " and "), nil, p.apply), nil
}

// apply takes every step, even after a failure: a service that does not stop should still be disabled.
// It returns the first error.
func (p *planner) apply() (state.Report, error) {
	changes := value.NewDict()
	var lines []string
	var failure error
	for _, s := range p.steps {
		did, err := s.apply()
		switch {
		case err == nil:
			lines = append(lines, "Service "+p.name+" "+did)
			changes.Set(p.name, s.change)
		case failure == nil:
			failure = fmt.Errorf("service %s could not be %s: %w", p.name, s.outcome, err)
		}
	}
	return state.Done(strings.Join(lines, "\n"), changes), failure
}

// add adds a step that has nothing to wait for.
func (p *planner) add(outcome string, do func() error) {
	p.steps = append(p.steps, step{outcome, value.True, func() (string, error) { return "was " + outcome, do() }})
}

// unmask adds a step for each mask that must be lifted.
func (p *planner) unmask(args unmaskArgs) error {
	masks, err := args.masksToLift(p.service)
	if err != nil {
		return err
	}

	for _, mask := range masks {
		p.add("unmasked", func() error { return p.service.setMask(mask, false) })
	}
	return nil
}

// setBoot adds a step if the service must be enabled or disabled.
func (p *planner) setBoot(enable bool) error {
	boot, err := p.service.boot()
	if err != nil {
		return err
	}

	outcome := "disabled"
	if enable {
		outcome = "enabled"
	}
	switch {
	case boot == services.Fixed:
		p.already = append(p.already, "static, so neither enabled nor disabled")
	case (boot == services.Enabled) == enable:
		p.already = append(p.already, outcome)
	default:
		p.add(outcome, func() error { return p.service.setBoot(enable) })
	}
	return nil
}

// reach adds the steps to start or stop the service, and those that enable asks for. It returns the present activity.
func (p *planner) reach(wanted services.Activity, args activityArgs) (services.Activity, error) {
	enable, given, err := args.enable()
	if err != nil {
		return 0, err
	}
	activity, err := p.service.activity(args.Sig)
	if err != nil {
		return 0, err
	}

	action, word := services.Start, "running"
	if wanted == services.Stopped {
		action, word = services.Stop, "dead"
	}
	if activity == wanted {
		p.already = append(p.already, word)
	} else {
		p.control(action, args)
	}

	if !given {
		return activity, nil
	}
	return activity, p.setBoot(enable)
}

var outcomeOf = map[services.Action]string{
	services.Start:       "started",
	services.Stop:        "stopped",
	services.Restart:     "restarted",
	services.FullRestart: "fully restarted",
	services.Reload:      "reloaded",
	services.ForceReload: "forcefully reloaded",
}

// control adds the step for an action.
func (p *planner) control(action services.Action, args activityArgs) {
	outcome, wanted := outcomeOf[action], services.Running
	if action == services.Stop {
		wanted = services.Stopped
	}

	apply := func() (string, error) {
		postponed, err := p.service.control(action, waiting{args.NoBlock, args.Timeout})
		if err != nil {
			return "", err
		}
		if postponed {
			return "is the agent's own, and will be " + outcome + " once this job has returned", nil
		}

		if err := retry.Sleep(p.ctx, args.InitDelay); err != nil {
			return "", err
		}
		if args.NoBlock {
			return "is being " + outcome, nil
		}
		return "was " + outcome, p.confirm(wanted, args.Sig)
	}
	p.steps = append(p.steps, step{outcome, value.Bool(wanted == services.Running), apply})
}

// confirm looks again, since a restart or a reload can succeed and still leave the service dead.
func (p *planner) confirm(wanted services.Activity, sig string) error {
	activity, err := p.service.activity(sig)
	if err != nil {
		return err
	}
	if activity != wanted {
		return fmt.Errorf("%s reported success, but its status says otherwise", p.service.manager())
	}
	return nil
}
