package service

import (
	"context"
	"runtime"
	"strings"
	"time"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/services"
	"github.com/brinemesh/brine/internal/lang/value"
)

// service is one service, as the states work on it: a localService, or a siteService where the site's own module
// replaces this one. It need not be installed.
type service interface {
	// manager names what runs the service, for people.
	manager() string
	available() (bool, error)
	// activity may go by a process that fits the pattern sig, unless that is empty.
	activity(sig string) (services.Activity, error)
	boot() (services.Boot, error)
	masked(mask services.Mask) (bool, error)

	// control reports whether the action must wait until the job has returned.
	control(action services.Action, wait waiting) (postponed bool, err error)
	setBoot(enabled bool) error
	setMask(mask services.Mask, masked bool) error
	// refresh has the manager read the service's definition again, if that has changed.
	refresh() error
}

// waiting says how long to wait for an action.
type waiting struct {
	noBlock bool
	// timeout is zero for none.
	timeout time.Duration
}

// localService is a service of the machine's own manager.
type localService struct {
	services.Service
	call *function.Call
}

func local(c *function.Call, name string) (localService, error) {
	if !isName(name) {
		return localService{}, function.BadArgument(
			"a service's name cannot be empty, a path or a pattern, or start with a dash or a dot")
	}

	manager, err := services.Detect(c.Ctx)
	return localService{services.Service{Name: name, Manager: manager}, c}, err
}

func isName(name string) bool {
	if name == "" || name[0] == '.' || strings.ContainsAny(name, "/*?[\r\n\x00") {
		return false
	}

	// systemd's names for the root, such as -.mount, are the only ones with a leading dash.
	return name[0] != '-' || strings.HasPrefix(name, "-.")
}

func (s localService) manager() string { return s.Manager.String() }

func (s localService) available() (bool, error) { return s.Manager.Available(s.call.Ctx, s.Name) }

// activity always asks systemd, even with sig, as Salt does.
func (s localService) activity(sig string) (services.Activity, error) {
	if _, isSystemd := s.Manager.(services.Systemd); sig == "" || isSystemd {
		return s.Manager.Activity(s.call.Ctx, s.Name)
	}

	ids, err := s.call.Invoke("status.pid", []value.Value{value.Str(sig)}, nil)
	if err != nil || !value.Truth(ids) {
		return services.Stopped, err
	}
	return services.Running, nil
}

func (s localService) boot() (services.Boot, error) { return s.Manager.Boot(s.call.Ctx, s.Name) }

func (s localService) masked(mask services.Mask) (bool, error) { return s.Masked(mask), nil }

func (s localService) setBoot(enabled bool) error { return s.SetBoot(s.call.Ctx, enabled) }

func (s localService) setMask(mask services.Mask, masked bool) error {
	return s.SetMask(s.call.Ctx, mask, masked)
}

func (s localService) refresh() error { return s.Refresh(s.call.Ctx) }

// control postpones what would end the agent until the job's return is safe, so that the rest of the job runs and is
// reported.
func (s localService) control(action services.Action, wait waiting) (postponed bool, err error) {
	ctx := s.call.Ctx
	if err := s.Prepare(ctx); err != nil {
		return false, err
	}

	endsAgent, err := s.endsAgent(action)
	if err != nil {
		return false, err
	}
	if endsAgent {
		s.call.Job.AfterReturn(function.DeferredAction{
			What: string(action) + " " + s.Name, Restarts: action != services.Stop,
			Do: func(ctx context.Context) error { return s.Manager.Control(ctx, s.Name, action, false) },
		})
		return true, nil
	}

	// As in Salt, the timeout holds on Windows alone. Elsewhere the service manager has its own.
	if runtime.GOOS == "windows" && wait.timeout != 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, wait.timeout)
		defer cancel()
	}
	return false, s.Manager.Control(ctx, s.Name, action, !wait.noBlock)
}

// endsAgent reports whether an action would end the agent whose job this is.
func (s localService) endsAgent(action services.Action) (bool, error) {
	job := s.call.Job
	if job == nil || job.AfterReturn == nil || action == services.Start || action == services.Reload {
		return false, nil
	}
	return s.Manager.RunsAgent(s.call.Ctx, s.Name)
}
