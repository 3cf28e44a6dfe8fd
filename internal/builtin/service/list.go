package service

import (
	"context"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/services"
	"github.com/brinemesh/brine/internal/host/systool"
	"github.com/brinemesh/brine/internal/lang/value"
)

// namesWhere returns the services that keep accepts.
func namesWhere(ctx context.Context, keep func(services.Manager, string) (bool, error)) ([]string, error) {
	manager, err := services.Detect(ctx)
	if err != nil {
		return nil, err
	}
	names, err := manager.Names(ctx)
	if err != nil {
		return nil, err
	}

	var kept []string
	for _, name := range names {
		wanted, err := keep(manager, name)
		if err != nil {
			return nil, err
		}
		if wanted {
			kept = append(kept, name)
		}
	}
	return kept, nil
}

func listOf(names []string, err error) (value.Value, error) { return value.StrList(names), err }

func listAll(c *function.Call, _ rootArgs) (value.Value, error) {
	return listOf(namesWhere(c.Ctx, func(services.Manager, string) (bool, error) { return true, nil }))
}

// The next two ask systemd once, where another manager is asked about each service.

func listRunning(c *function.Call) (value.Value, error) {
	if systool.SystemdRuns() {
		return listOf(services.Systemd{}.RunningNames(c.Ctx))
	}

	return listOf(namesWhere(c.Ctx, func(manager services.Manager, name string) (bool, error) {
		activity, err := manager.Activity(c.Ctx, name)
		return activity == services.Running, err
	}))
}

func listByBoot(wanted services.Boot) function.Handler {
	return function.With(func(c *function.Call, _ rootArgs) (value.Value, error) {
		if systool.SystemdRuns() {
			return listOf(services.Systemd{}.NamesWithBoot(c.Ctx, wanted))
		}

		return listOf(namesWhere(c.Ctx, func(manager services.Manager, name string) (bool, error) {
			boot, err := manager.Boot(c.Ctx, name)
			return boot == wanted, err
		}))
	})
}
