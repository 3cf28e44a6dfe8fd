package service

import (
	"errors"
	"strings"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/services"
	"github.com/brinemesh/brine/internal/host/systool"
	"github.com/brinemesh/brine/internal/lang/value"
)

var errNoSystemd = errors.New("systemd does not run on this machine")

type maskArgs struct {
	nameArgs
	Runtime bool `arg:"runtime=False" doc:"mean the mask that lasts only until the next boot"`
}

func (args maskArgs) mask() services.Mask {
	if args.Runtime {
		return services.RuntimeMask
	}
	return services.LastingMask
}

type maskFunctionArgs struct {
	maskArgs
	rootArgs
}

func isMasked(c *function.Call, args maskFunctionArgs) (value.Value, error) {
	s, err := local(c, args.Name)
	if err != nil {
		return value.None, err
	}

	masked, err := s.masked(args.mask())
	return value.Bool(masked), err
}

func setMask(masked bool) function.Handler {
	return function.With(func(c *function.Call, args maskFunctionArgs) (value.Value, error) {
		s, err := local(c, args.Name)
		if err != nil {
			return value.None, err
		}
		return value.True, s.setMask(args.mask(), masked)
	})
}

func daemonReload(c *function.Call) (value.Value, error) {
	if !systool.SystemdRuns() {
		return value.None, errNoSystemd
	}
	return value.True, services.Systemd{}.DaemonReload(c.Ctx)
}

func show(c *function.Call, args unitArgs) (value.Value, error) {
	s, err := local(c, args.Name)
	if err != nil {
		return value.None, err
	}
	systemd, ok := s.Manager.(services.Systemd)
	if !ok {
		return value.None, errNoSystemd
	}
	lines, err := systemd.Show(c.Ctx, s.Name)
	if err != nil {
		return value.None, err
	}

	properties := value.NewDict()
	for _, line := range lines {
		name, text, _ := strings.Cut(line, "=")
		properties.Set(name, propertyValue(name, text))
	}
	return properties, nil
}

// propertyValue turns the properties that Salt returns as lists and dictionaries into those.
func propertyValue(name, text string) value.Value {
	if name == "Before" || name == "After" || name == "Wants" {
		return value.StrList(strings.Fields(text))
	}
	inner, isRecord := strings.CutPrefix(text, "{ ")
	if !isRecord {
		return value.Str(text)
	}

	parts := value.NewDict()
	for part := range strings.SplitSeq(strings.TrimSuffix(inner, " }"), " ; ") {
		key, item, _ := strings.Cut(part, "=")
		parts.Set(key, value.Str(item))
	}
	return parts
}
