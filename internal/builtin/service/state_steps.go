package service

import (
	"fmt"
	"strings"

	"github.com/brinemesh/brine/internal/host/retry"
	"github.com/brinemesh/brine/internal/host/services"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/state"
)

// work collects what a state must do to a service.
type work struct {
	*state.Call
	service services.Service
	steps   []step
	// already lists what holds without a step.
	already []string
	report  state.Report
}

// step is one change. It adds to the report.
type step struct {
	// outcome completes "The service is set to be".
	outcome string
	apply   func() error
}

// planFor returns the plan that collect makes for a service. One that is not installed fails the state if it is needed.
func planFor(c *state.Call, needed bool, collect func(*work) error) (state.Plan, error) {
	service, err := services.Named(&c.Call, c.Str("name"))
	if err != nil {
		return state.Plan{}, err
	}
	subject := "Service " + service.Name
	switch available, err := service.Available(); {
	case err != nil:
		return state.Plan{}, err
	case !available && needed && c.Test:
		return state.Change(subject+" is not present, but an earlier state may install it", nil, nil), nil
	case !available && needed:
		return state.Plan{}, service.Unavailable()
	case !available:
		return state.Unchanged(subject + " is not present"), nil
	}
	w := &work{Call: c, service: service, report: state.Done("", value.NewDict())}
	for _, runtime := range service.MasksToLift() {
		w.steps = append(w.steps, step{"unmasked", func() error { return w.note(service.SetMask(false, runtime), "was unmasked") }})
	}
	if err := collect(w); err != nil {
		return state.Plan{}, err
	}
	if len(w.steps) == 0 {
		plan := state.Unchanged(subject + " is already " + strings.Join(w.already, " and "))
		plan.Apply = func() (state.Report, error) { return plan.Report, service.Refresh() }
		return plan, nil
	}
	var outcomes []string
	for _, s := range w.steps {
		outcomes = append(outcomes, s.outcome)
	}
	return state.Change(subject+" is set to be "+strings.Join(outcomes, " and "), nil, w.apply), nil
}

// apply goes on after a failure: a service that does not stop should still be disabled.
func (w *work) apply() (_ state.Report, failure error) {
	for _, s := range w.steps {
		if err := s.apply(); failure == nil && err != nil {
			failure = fmt.Errorf("service %s could not be %s: %w", w.service.Name, s.outcome, err)
		}
	}
	return w.report, failure
}

// note adds a step to the report, unless it failed.
func (w *work) note(err error, what string) error {
	if err != nil {
		return err
	}
	w.report.Comment = strings.TrimSpace(w.report.Comment + "\nService " + w.service.Name + " " + what)
	w.report.Changes.Set(w.service.Name, value.True)
	return nil
}

func (w *work) reach(wanted services.Activity) error {
	enable, given, err := enableArgument(w.Call)
	if err != nil {
		return err
	}
	activity, err := w.service.Activity(w.Str("sig"))
	switch {
	case err != nil:
		return err
	case activity == wanted && wanted == services.Running:
		w.already = append(w.already, "running")
	case activity == wanted:
		w.already = append(w.already, "dead")
	case wanted == services.Running:
		w.control(services.Start, "started", wanted)
	default:
		w.control(services.Stop, "stopped", wanted)
	}
	if given {
		err = w.setBoot(enable)
	}
	// The engine answers a watch only for a state without changes, and enabling a service is no substitute for restarting it.
	if len(w.Watched) > 0 && len(w.steps) > 0 && wanted == services.Running && activity == wanted {
		w.answerWatch(activity)
	}
	return err
}

func (w *work) answerWatch(activity services.Activity) {
	switch {
	case activity == services.Stopped:
		w.control(services.Start, "started", services.Running)
	case activity == services.Running && w.Bool("reload") && w.Bool("force"):
		w.control(services.ForceReload, "forcefully reloaded", services.Running)
	case activity == services.Running && w.Bool("reload"):
		w.control(services.Reload, "reloaded", services.Running)
	case w.Bool("full_restart"):
		w.control(services.FullRestart, "fully restarted", services.Running)
	default:
		w.control(services.Restart, "restarted", services.Running)
	}
}

func (w *work) control(action services.Action, outcome string, wanted services.Activity) {
	w.steps = append(w.steps, step{outcome, func() error {
		postponed, err := w.service.Control(action, !w.Bool("no_block"))
		switch {
		case postponed:
			err = w.note(err, "is the agent's own, and will be "+outcome+" once this job has returned")
		case err != nil:
		case w.Bool("no_block"):
			err = w.note(retry.Sleep(w.Ctx, w.Seconds("init_delay")), "is being "+outcome)
		default:
			err = w.note(w.confirm(wanted), "was "+outcome)
		}
		if err == nil { // Salt reports whether it now runs
			w.report.Changes.Set(w.service.Name, value.Bool(wanted == services.Running))
		}
		return err
	}})
}

// confirm looks again, since a restart or a reload can succeed and still leave the service dead.
func (w *work) confirm(wanted services.Activity) error {
	if err := retry.Sleep(w.Ctx, w.Seconds("init_delay")); err != nil {
		return err
	}
	activity, err := w.service.Activity(w.Str("sig"))
	if err == nil && activity != wanted {
		err = fmt.Errorf("%s reported success, but its status says otherwise", w.service.Manager)
	}
	return err
}

func (w *work) setBoot(enable bool) error {
	outcome := "disabled"
	if enable {
		outcome = "enabled"
	}
	switch before, err := w.service.Boot(); {
	case err != nil:
		return err
	case before == services.Fixed:
		w.already = append(w.already, "static, so neither enabled nor disabled")
	case (before == services.Enabled) == enable:
		w.already = append(w.already, outcome)
	default:
		w.steps = append(w.steps, step{outcome, func() error { return w.note(w.service.SetBoot(enable), "was "+outcome) }})
	}
	return nil
}
