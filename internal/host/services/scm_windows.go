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

	"github.com/brinemesh/brine/internal/host/process"
	"github.com/brinemesh/brine/internal/host/retry"
)

const (
	// stallLimit is how long a service that is starting or stopping may show no progress.
	stallLimit = 90 * time.Second
	pollGap    = 100 * time.Millisecond
)

// Windows is the service control manager.
type Windows struct{}

func (Windows) String() string { return "the Windows service manager" }

// withManager asks for no more rights than reading takes, which ordinary users have too.
func withManager(use func(*mgr.Mgr) error) error {
	handle, err := windows.OpenSCManager(nil, nil, windows.SC_MANAGER_CONNECT|windows.SC_MANAGER_ENUMERATE_SERVICE)
	if err != nil {
		return fmt.Errorf("reach the service manager: %w", err)
	}
	defer windows.CloseServiceHandle(handle) //nolint:errcheck // nothing can be done about it
	return use(&mgr.Mgr{Handle: handle})
}

func withService(name string, rights uint32, use func(*mgr.Service) error) error {
	return withManager(func(manager *mgr.Mgr) error {
		wide, err := windows.UTF16PtrFromString(name)
		if err != nil {
			return err
		}
		handle, err := windows.OpenService(manager.Handle, wide, rights|windows.SERVICE_QUERY_STATUS)
		if err != nil {
			return fmt.Errorf("open the service %s: %w", name, err)
		}
		service := &mgr.Service{Name: name, Handle: handle}
		defer service.Close()
		return use(service)
	})
}

func unlessMissing(err error) error {
	if errors.Is(err, windows.ERROR_SERVICE_DOES_NOT_EXIST) {
		return nil
	}
	return err
}

// statusOf gives the zero Status for a service that does not exist.
func statusOf(name string) (status svc.Status, err error) {
	err = withService(name, 0, func(service *mgr.Service) (err error) {
		status, err = service.Query()
		return err
	})
	return status, unlessMissing(err)
}

// Names implements Manager.
func (Windows) Names(context.Context) (names []string, err error) {
	err = withManager(func(manager *mgr.Mgr) (err error) {
		names, err = manager.ListServices()
		return err
	})
	slices.Sort(names)
	return names, err
}

// Available implements Manager.
func (Windows) Available(_ context.Context, name string) (bool, error) {
	status, err := statusOf(name)
	return status.State != 0, err
}

// Activity implements Manager.
func (Windows) Activity(_ context.Context, name string) (Activity, error) {
	switch status, err := statusOf(name); status.State {
	case 0, svc.Stopped:
		return Stopped, err
	case svc.Running:
		return Running, nil
	}
	return Unsettled, nil
}

// Hosts implements Manager.
func (Windows) Hosts(_ context.Context, name string) (bool, error) {
	status, err := statusOf(name)
	return int(status.ProcessId) == os.Getpid(), err
}

// Boot implements Manager. As in Salt, a service that starts on demand is not enabled.
func (Windows) Boot(_ context.Context, name string) (boot Boot, err error) {
	err = withService(name, windows.SERVICE_QUERY_CONFIG, func(service *mgr.Service) error {
		start, err := startType(service)
		if err == nil && start == mgr.StartAutomatic {
			boot = Enabled
		} else if err == nil && start < mgr.StartAutomatic { // a driver that the system loads
			boot = Fixed
		}
		return err
	})
	return boot, unlessMissing(err)
}

// startType avoids Service.Config, which fails for a service whose description cannot be loaded.
func startType(service *mgr.Service) (uint32, error) {
	const largestConfig = 8 << 10
	var buffer struct {
		windows.QUERY_SERVICE_CONFIG
		_ [largestConfig]byte
	}
	var needed uint32
	err := windows.QueryServiceConfig(service.Handle, &buffer.QUERY_SERVICE_CONFIG, largestConfig, &needed)
	return buffer.StartType, err
}

// SetBoot implements Manager.
func (Windows) SetBoot(_ context.Context, name string, enabled bool) error {
	if enabled {
		return setStartType(name, mgr.StartAutomatic)
	}
	return setStartType(name, mgr.StartDisabled)
}

func setStartType(name string, start uint32) error {
	return withService(name, windows.SERVICE_CHANGE_CONFIG, func(service *mgr.Service) error {
		return windows.ChangeServiceConfig(service.Handle, windows.SERVICE_NO_CHANGE, start, windows.SERVICE_NO_CHANGE, nil, nil, nil, nil, nil, nil, nil)
	})
}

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
		// The manager has no restart, so another process must outlive the stop and ask for the start.
		self, err := os.Executable()
		if err == nil {
			_, err = process.Start(process.Command{Args: []string{self, "agent", "restart", "--name=" + name}})
		}
		return err
	}
	if err := stop(ctx, name, true); err != nil {
		return err
	}
	return start(ctx, name, true)
}

func start(ctx context.Context, name string, wait bool) error {
	return withService(name, windows.SERVICE_START, func(service *mgr.Service) error {
		status, err := settle(ctx, service, svc.StopPending)
		if err == nil && status.State == svc.Paused {
			err = withService(name, windows.SERVICE_PAUSE_CONTINUE, func(paused *mgr.Service) error {
				_, err := paused.Control(svc.Continue)
				return err
			})
		} else if err == nil {
			err = service.Start()
		}
		// As in Salt, a disabled service is set to start on demand.
		if errors.Is(err, windows.ERROR_SERVICE_DISABLED) {
			if err = setStartType(name, mgr.StartManual); err == nil {
				err = service.Start()
			}
		}
		if err != nil && !errors.Is(err, windows.ERROR_SERVICE_ALREADY_RUNNING) {
			return fmt.Errorf("start the service %s: %w", name, err)
		} else if !wait {
			return nil
		}
		if status, err = settle(ctx, service, svc.StartPending, svc.ContinuePending); err == nil && status.State != svc.Running {
			err = fmt.Errorf("the service %s ended as it started, with the codes %d and %d", name, status.Win32ExitCode, status.ServiceSpecificExitCode)
		}
		return err
	})
}

func stop(ctx context.Context, name string, wait bool) error {
	return withService(name, windows.SERVICE_STOP, func(service *mgr.Service) error {
		status, err := settle(ctx, service, svc.StartPending)
		if err != nil || status.State == svc.Stopped {
			return err
		}
		if status.State != svc.StopPending {
			if _, err := service.Control(svc.Stop); err != nil && !errors.Is(err, windows.ERROR_SERVICE_NOT_ACTIVE) {
				return fmt.Errorf("stop the service %s: %w", name, err)
			}
		}
		if wait {
			_, err = settle(ctx, service, svc.StopPending, svc.Running, svc.Paused)
		}
		return err
	})
}

// settle waits until a service is in none of the passing states.
func settle(ctx context.Context, service *mgr.Service, passing ...svc.State) (svc.Status, error) {
	var last svc.Status
	for progressed := time.Now(); ; {
		status, err := service.Query()
		if err != nil || !slices.Contains(passing, status.State) {
			return status, err
		}
		if status != last {
			last, progressed = status, time.Now()
		}
		if patience := max(stallLimit, time.Duration(status.WaitHint)*time.Millisecond); time.Since(progressed) > patience {
			return status, fmt.Errorf("the service %s has shown no progress for %v", service.Name, patience)
		}
		if err := retry.Sleep(ctx, pollGap); err != nil {
			return status, err
		}
	}
}
