package service

import (
	"errors"
	"strings"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/services"
	"github.com/brinemesh/brine/internal/host/systool"
	"github.com/brinemesh/brine/internal/lang/value"
)

func namesWhere(c *function.Call, keep func(services.Manager, string) (bool, error)) (kept []string, err error) {
	manager, err := services.Detect()
	if err != nil {
		return nil, err
	}
	names, err := manager.Names(c.Ctx)
	for _, name := range names {
		if wanted, err := keep(manager, name); err != nil {
			return nil, err
		} else if wanted {
			kept = append(kept, name)
		}
	}
	return kept, err
}

func listOf(names []string, err error) (value.Value, error) { return value.StrList(names), err }

func listAll(c *function.Call) (value.Value, error) {
	return listOf(namesWhere(c, func(services.Manager, string) (bool, error) { return true, nil }))
}

func listRunning(c *function.Call) (value.Value, error) {
	if systool.SystemdRuns() {
		return listOf(services.Systemd{}.RunningNames(c.Ctx))
	}
	return listOf(namesWhere(c, func(manager services.Manager, name string) (bool, error) {
		activity, err := manager.Activity(c.Ctx, name)
		return activity == services.Running, err
	}))
}

func listByBoot(wanted services.Boot) handler {
	return func(c *function.Call) (value.Value, error) {
		if systool.SystemdRuns() {
			states := map[services.Boot]string{services.Enabled: "enabled", services.Disabled: "disabled", services.Fixed: "static"}
			return listOf(services.Systemd{}.NamesWithState(c.Ctx, states[wanted]))
		}
		return listOf(namesWhere(c, func(manager services.Manager, name string) (bool, error) {
			boot, err := manager.Boot(c.Ctx, name)
			return boot == wanted, err
		}))
	}
}

var errNoSystemd = errors.New("systemd does not run on this machine")

func daemonReload(c *function.Call) (value.Value, error) {
	if !systool.SystemdRuns() {
		return value.None, errNoSystemd
	}
	return value.True, services.Systemd{}.DaemonReload(c.Ctx)
}

func show(c *function.Call) (value.Value, error) {
	service, err := services.Named(c, c.Str("name"))
	if err != nil {
		return value.None, err
	}
	systemd, ok := service.Manager.(services.Systemd)
	if !ok {
		return value.None, errNoSystemd
	}
	lines, err := systemd.Show(c.Ctx, service.Name)
	properties := value.NewDict()
	for _, line := range lines {
		name, text, _ := strings.Cut(line, "=")
		properties.Set(name, propertyValue(name, text))
	}
	return properties, err
}

// propertyValue gives structure to the properties to which Salt does.
func propertyValue(name, text string) value.Value {
	if name == "Before" || name == "After" || name == "Wants" {
		return value.StrList(strings.Fields(text))
	} else if !strings.HasPrefix(text, "{ ") {
		return value.Str(text)
	}
	parts := value.NewDict()
	for part := range strings.SplitSeq(strings.TrimSuffix(text[2:], " }"), " ; ") {
		key, item, _ := strings.Cut(part, "=")
		parts.Set(key, value.Str(item))
	}
	return parts
}
