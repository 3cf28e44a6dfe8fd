package services

import (
	"context"
	"fmt"
)

// Service is one service of a Manager. It need not be installed.
type Service struct {
	Name    string
	Manager Manager
}

// UnavailableError reports a service that is not installed.
type UnavailableError struct{ Name, Manager string }

func (e *UnavailableError) Error() string {
	return fmt.Sprintf("the service %s is not available to %s", e.Name, e.Manager)
}

// Refresh has systemd read its units again, if the service's has changed. Other managers need nothing.
func (s Service) Refresh(ctx context.Context) error {
	if systemd, ok := s.Manager.(Systemd); ok {
		return systemd.refresh(ctx, s.Name)
	}
	return nil
}

// Prepare readies the service for a change. It returns an *UnavailableError if there is none.
func (s Service) Prepare(ctx context.Context) error {
	available, err := s.Manager.Available(ctx, s.Name)
	if err != nil {
		return err
	}
	if !available {
		return &UnavailableError{s.Name, s.Manager.String()}
	}
	return s.Refresh(ctx)
}

// SetBoot enables or disables the service, and checks that it took.
func (s Service) SetBoot(ctx context.Context, enabled bool) error {
	if err := s.Prepare(ctx); err != nil {
		return err
	}
	if err := s.Manager.SetBoot(ctx, s.Name, enabled); err != nil {
		return err
	}

	boot, err := s.Manager.Boot(ctx, s.Name)
	if err != nil {
		return err
	}
	if boot != Fixed && (boot == Enabled) != enabled {
		return fmt.Errorf("%s reported success, but nothing changed", s.Manager)
	}
	return nil
}
