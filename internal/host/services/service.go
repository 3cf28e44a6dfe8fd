package services

import (
	"context"
	"fmt"
	"runtime"
	"strings"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
)

// Platforms lists where Detect can find a Manager.
var Platforms = []string{"linux", "windows"}

// Service is one service, as a call sees it.
type Service struct {
	Name    string
	Manager Manager
	call    *function.Call
}

// Named returns a service, which need not exist.
func Named(c *function.Call, name string) (Service, error) {
	if name == "" || strings.ContainsAny(name, "/*?[\r\n\x00") || name[0] == '.' || name[0] == '-' && !strings.HasPrefix(name, "-.") {
		return Service{}, function.BadArgument("a service's name cannot be empty, a path or a pattern, or start with a dash or a dot")
	}
	manager, err := Detect()
	return Service{name, manager, c}, err
}

// Available reports whether the service is installed.
func (s Service) Available() (bool, error) { return s.Manager.Available(s.call.Ctx, s.Name) }

// Unavailable returns the error for a service that is not installed.
func (s Service) Unavailable() error {
	return fmt.Errorf("the service %s is not available to %s", s.Name, s.Manager)
}

// Activity asks the manager or, with the pattern sig, looks for a process. As in Salt, systemd is always asked.
func (s Service) Activity(sig string) (Activity, error) {
	if _, isSystemd := s.Manager.(Systemd); sig == "" || isSystemd {
		return s.Manager.Activity(s.call.Ctx, s.Name)
	}
	ids, err := s.call.Invoke("status.pid", []value.Value{value.Str(sig)}, nil)
	if err != nil || !value.Truth(ids) {
		return Stopped, err
	}
	return Running, nil
}

// Boot reports whether the service starts with the machine.
func (s Service) Boot() (Boot, error) { return s.Manager.Boot(s.call.Ctx, s.Name) }

// Refresh has systemd read its units again, if the service's has changed.
func (s Service) Refresh() error {
	if systemd, ok := s.Manager.(Systemd); ok {
		return systemd.refresh(s.call.Ctx, s.Name)
	}
	return nil
}

func (s Service) prepare() error {
	if available, err := s.Available(); err != nil {
		return err
	} else if !available {
		return s.Unavailable()
	}
	return s.Refresh()
}

// SetBoot enables or disables the service, and checks that it took.
func (s Service) SetBoot(enabled bool) error {
	if err := s.prepare(); err != nil {
		return err
	}
	if err := s.Manager.SetBoot(s.call.Ctx, s.Name, enabled); err != nil {
		return err
	}

	boot, err := s.Boot()
	if err == nil && boot != Fixed && (boot == Enabled) != enabled {
		return fmt.Errorf("%s reported success, but nothing changed", s.Manager)
	}
	return err
}

// Control acts on the service. What would end the agent that runs the job is
// postponed until the job's return is safe, so that the rest of the job runs and is reported.
func (s Service) Control(action Action, wait bool) (postponed bool, err error) {
	if err := s.prepare(); err != nil {
		return false, err
	}
	if job := s.call.Job; job != nil && job.AfterReturn != nil && action != Start && action != Reload {
		if postponed, err = s.Manager.Hosts(s.call.Ctx, s.Name); err != nil {
			return false, err
		}
	}
	if !postponed {
		return false, s.control(action, wait)
	}
	s.call.Job.AfterReturn(function.LastAct{
		What: string(action) + " " + s.Name, Restarts: action != Stop,
		Do: func(ctx context.Context) error { return s.Manager.Control(ctx, s.Name, action, false) },
	})
	return true, nil
}

// control heeds the call's timeout on Windows alone, as Salt does. Elsewhere the service manager has its own.
func (s Service) control(action Action, wait bool) error {
	ctx := s.call.Ctx
	if runtime.GOOS == "windows" && value.Truth(s.call.Optional("timeout")) {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, s.call.Seconds("timeout"))
		defer cancel()
	}
	return s.Manager.Control(ctx, s.Name, action, wait)
}

// MasksToLift returns, for each of the service's masks that the call's unmask and unmask_runtime
// arguments ask to lift, whether it is the runtime one.
func (s Service) MasksToLift() (runtime []bool) {
	for _, param := range []string{"unmask", "unmask_runtime"} {
		if isRuntime := param != "unmask"; s.call.Declares(param) && s.call.Bool(param) && s.Masked(isRuntime) {
			runtime = append(runtime, isRuntime)
		}
	}
	return runtime
}

// Masked reports whether systemd is forbidden to start the service: for good, or with runtime until the next boot.
func (s Service) Masked(runtime bool) bool { return isMasked(s.Name, runtime) }

// SetMask masks or unmasks the service. systemd must be installed, but need not run.
func (s Service) SetMask(masked, runtime bool) error {
	if s.Masked(runtime) == masked {
		return nil
	}
	if err := setMask(s.call.Ctx, s.Name, masked, runtime); err != nil {
		return err
	}
	if s.Masked(runtime) != masked {
		return fmt.Errorf("systemctl reported success, but the mask of %s did not change", s.Name)
	}
	return nil
}
