package service

import (
	"fmt"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/services"
	"github.com/brinemesh/brine/internal/lang/value"
)

// siteService reaches a service through the module's functions, as Salt's states do, for a site that has replaced some
// of them.
type siteService struct {
	call *function.Call
	name string
}

// ask calls a function of the module with the service's name and further arguments, and returns its verdict.
func (s siteService) ask(short string, kwargs *value.Dict, args ...value.Value) (bool, error) {
	answer, err := s.call.Invoke("service."+short, append([]value.Value{value.Str(s.name)}, args...), kwargs)
	if err != nil {
		return false, fmt.Errorf("service.%s: %v", short, err) //nolint:errorlint // not a fault in the state's arguments
	}
	return value.Truth(answer), nil
}

// do is ask for a function that makes a change, and must report success.
func (s siteService) do(short string, kwargs *value.Dict, args ...value.Value) error {
	done, err := s.ask(short, kwargs, args...)
	if err != nil {
		return err
	}
	if !done {
		return fmt.Errorf("service.%s did not report success", short)
	}
	return nil
}

func (siteService) manager() string { return "the site's own service module" }

func (s siteService) available() (bool, error) { return s.ask("available", nil) }

func (s siteService) activity(sig string) (services.Activity, error) {
	pattern := value.None
	if sig != "" {
		pattern = value.Str(sig)
	}

	running, err := s.ask("status", nil, pattern)
	if !running {
		return services.Stopped, err
	}
	return services.Running, nil
}

func (s siteService) boot() (services.Boot, error) {
	enabled, err := s.ask("enabled", nil)
	if !enabled {
		return services.Disabled, err
	}
	return services.Enabled, nil
}

func (s siteService) masked(mask services.Mask) (bool, error) {
	return s.ask("masked", nil, value.Bool(mask == services.RuntimeMask))
}

// control passes a keyword only if the state was given it, since the site's function need not take any.
func (s siteService) control(action services.Action, wait waiting) (postponed bool, err error) {
	kwargs := value.NewDict()
	if wait.noBlock {
		kwargs.Set("no_block", value.True)
	}

	// Most managers have a timeout of their own, so Salt passes one only where it is declared.
	short := strings.ReplaceAll(string(action), "-", "_")
	if wait.timeout != 0 && s.takes(short, "timeout") {
		kwargs.Set("timeout", value.Float(wait.timeout.Seconds()))
	}
	return false, s.do(short, kwargs)
}

// takes reports whether a function of the module declares a parameter.
func (s siteService) takes(short, param string) bool {
	signature, err := s.call.Env.Functions.Signature("service." + short)
	return err == nil && slices.ContainsFunc(signature.Params, func(p function.Param) bool { return p.Name == param })
}

func (s siteService) setBoot(enabled bool) error {
	if enabled {
		return s.do("enable", nil)
	}
	return s.do("disable", nil)
}

func (s siteService) setMask(mask services.Mask, masked bool) error {
	runtime := value.Bool(mask == services.RuntimeMask)
	if masked {
		return s.do("mask", nil, runtime)
	}
	return s.do("unmask", nil, runtime)
}

// refresh leaves it to the site's functions to notice a changed definition.
func (siteService) refresh() error { return nil }
