package services

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"golang.org/x/sys/windows"
	"golang.org/x/sys/windows/svc"
	"golang.org/x/sys/windows/svc/mgr"

	"github.com/brinemesh/brine/internal/host/retry"
	"github.com/brinemesh/brine/internal/host/systool"
)

const (
	// stallTimeout is how long a service that is starting or stopping may show no progress.
	stallTimeout = 90 * time.Second
	pollInterval = 100 * time.Millisecond
)

// Control implements Manager.
func (Windows) Control(ctx context.Context, name string, action Action, wait bool) error {
	switch {
	case action == Start:
		return start(ctx, name, wait)
	case action == Stop:
		return stop(ctx, name, wait)
	case action == Reload:
		return errors.New("a Windows service cannot be reloaded: restart it")
	case !wait:
		return restartInBackground(ctx, name)
	}

	if err := stop(ctx, name, true); err != nil {
		return err
	}
	return start(ctx, name, true)
}

// restartInBackground leaves the work to a process that outlives the stop, since the manager has no restart.
func restartInBackground(ctx context.Context, name string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}

	_, err = systool.Command{Args: []string{self, "agent", "restart", "--name=" + name}}.Start(ctx)
	return err
}

func start(ctx context.Context, name string, wait bool) error {
	return withService(name, windows.SERVICE_START, func(service *mgr.Service) error {
		err := requestStart(ctx, service)
		if err != nil && !errors.Is(err, windows.ERROR_SERVICE_ALREADY_RUNNING) {
			return fmt.Errorf("start the service %s: %w", name, err)
		}
		if !wait {
			return nil
		}

		status, err := waitWhile(ctx, service, svc.StartPending, svc.ContinuePending)
		if err != nil {
			return err
		}
		if status.State != svc.Running {
			return fmt.Errorf("the service %s ended as it started, with the codes %d and %d",
				name, status.Win32ExitCode, status.ServiceSpecificExitCode)
		}
		return nil
	})
}

// requestStart starts a service once it has stopped, or lets a paused one go on.
func requestStart(ctx context.Context, service *mgr.Service) error {
	status, err := waitWhile(ctx, service, svc.StopPending)
	if err != nil {
		return err
	}
	if status.State == svc.Paused {
		return withService(service.Name, windows.SERVICE_PAUSE_CONTINUE, func(paused *mgr.Service) error {
			_, err := paused.Control(svc.Continue)
			return err
		})
	}

	err = service.Start()
	if !errors.Is(err, windows.ERROR_SERVICE_DISABLED) {
		return err
	}

	// As in Salt, a disabled service is set to start on demand.
	if err := setStartType(service.Name, mgr.StartManual); err != nil {
		return err
	}
	return service.Start()
}

func stop(ctx context.Context, name string, wait bool) error {
	return withService(name, windows.SERVICE_STOP, func(service *mgr.Service) error {
		status, err := waitWhile(ctx, service, svc.StartPending)
		if err != nil || status.State == svc.Stopped {
			return err
		}

		if status.State != svc.StopPending {
			_, err := service.Control(svc.Stop)
			if err != nil && !errors.Is(err, windows.ERROR_SERVICE_NOT_ACTIVE) {
				return fmt.Errorf("stop the service %s: %w", name, err)
			}
		}
		if !wait {
			return nil
		}

		_, err = waitWhile(ctx, service, svc.StopPending, svc.Running, svc.Paused)
		return err
	})
}

// waitWhile waits until a service is in none of some states, for as long as it shows progress.
func waitWhile(ctx context.Context, service *mgr.Service, states ...svc.State) (svc.Status, error) {
	var last svc.Status
	progressed := time.Now()
	for {
		status, err := service.Query()
		if err != nil || !slices.Contains(states, status.State) {
			return status, err
		}

		if status != last {
			last, progressed = status, time.Now()
		}
		timeout := max(stallTimeout, time.Duration(status.WaitHint)*time.Millisecond)
		if time.Since(progressed) > timeout {
			return status, fmt.Errorf("the service %s has shown no progress for %v", service.Name, timeout)
		}

		if err := retry.Sleep(ctx, pollInterval); err != nil {
			return status, err
		}
	}
}
