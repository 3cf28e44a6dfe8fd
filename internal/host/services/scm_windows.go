package services

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sys/windows"
	"golang.org/x/sys/windows/svc"
	"golang.org/x/sys/windows/svc/mgr"

	"github.com/brinemesh/brine/internal/host/process"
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
	status, err := statusOf(name)
	if err != nil {
		return Stopped, err
	}

	switch status.State {
	case 0, svc.Stopped:
		return Stopped, nil
	case svc.Running:
		return Running, nil
	}
	return Unsettled, nil
}

// RunsAgent implements Manager.
func (Windows) RunsAgent(_ context.Context, name string) (bool, error) {
	status, err := statusOf(name)
	return int(status.ProcessId) == process.AgentPID(), err
}

// Boot implements Manager. As in Salt, a service that starts on demand is not enabled.
func (Windows) Boot(_ context.Context, name string) (boot Boot, err error) {
	err = withService(name, windows.SERVICE_QUERY_CONFIG, func(service *mgr.Service) error {
		start, err := startType(service)
		switch {
		case err != nil:
			return err
		case start == mgr.StartAutomatic:
			boot = Enabled
		case start < mgr.StartAutomatic: // a driver that the system loads
			boot = Fixed
		}
		return nil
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
		const same = windows.SERVICE_NO_CHANGE
		return windows.ChangeServiceConfig(service.Handle, same, start, same, nil, nil, nil, nil, nil, nil, nil)
	})
}
