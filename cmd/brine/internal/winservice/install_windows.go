package winservice

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"golang.org/x/sys/windows"
	"golang.org/x/sys/windows/svc/eventlog"
	"golang.org/x/sys/windows/svc/mgr"

	"github.com/brinemesh/brine/internal/host/services"
)

func connect() (*mgr.Mgr, error) {
	manager, err := mgr.Connect()
	if err != nil {
		return nil, fmt.Errorf("reach the service manager, which takes an administrator: %w", err)
	}
	return manager, nil
}

// Install registers this program, with its arguments, as a service that starts
// with the machine and is restarted whenever it fails.
func Install(name string, args []string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}

	manager, err := connect()
	if err != nil {
		return err
	}
	defer manager.Disconnect() //nolint:errcheck // nothing can be done about it

	service, err := manager.CreateService(name, self, mgr.Config{
		DisplayName: name, Description: "Runs the jobs of a brine controller.", StartType: mgr.StartAutomatic,
		ErrorControl: mgr.ErrorNormal,
	}, args...)
	if errors.Is(err, windows.ERROR_SERVICE_EXISTS) {
		return fmt.Errorf("the service %s exists already: uninstall it first", name)
	}
	if err != nil {
		return fmt.Errorf("create the service %s: %w", name, err)
	}
	defer service.Close()

	// The last action repeats, until an hour has passed without a failure.
	actions := []mgr.RecoveryAction{
		{Type: mgr.ServiceRestart, Delay: time.Second}, {Type: mgr.ServiceRestart, Delay: 10 * time.Second},
	}
	err = service.SetRecoveryActions(actions, uint32(time.Hour.Seconds()))
	if err == nil {
		err = service.SetRecoveryActionsOnNonCrashFailures(true)
	}
	if err != nil && !errors.Is(err, windows.ERROR_INVALID_LEVEL) { // Wine lacks the second setting
		return errors.Join(fmt.Errorf("have the service %s restarted when it fails: %w", name, err), service.Delete())
	}

	_ = eventlog.InstallAsEventCreate(name, eventlog.Error) // it only makes the events easier to read
	return nil
}

// Remove stops a service, and deletes it.
func Remove(ctx context.Context, name string) error {
	if err := (services.Windows{}).Control(ctx, name, services.Stop, true); err != nil {
		return err
	}

	manager, err := connect()
	if err != nil {
		return err
	}
	defer manager.Disconnect() //nolint:errcheck // nothing can be done about it

	service, err := manager.OpenService(name)
	if err != nil {
		return err
	}
	defer service.Close()

	_ = eventlog.Remove(name) // it may never have been registered
	return service.Delete()
}
