package worker

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/builtin"
	"github.com/brinemesh/brine/internal/daemon/config"
	"github.com/brinemesh/brine/internal/function"
)

var errProxyHost = errors.New("on a proxy agent it would act on the proxy's own host, not on the device")

// Rules say which functions an agent's jobs get. The agent and its workers apply the same ones.
type Rules struct {
	// Disabled and Whitelist are the settings disable_modules and whitelist_modules.
	Disabled, Whitelist []string
	// Providers maps a module to the site's own module that stands in for it.
	Providers map[string]string
	// Proxy is set on a proxy agent.
	Proxy bool
}

// RulesOf returns the rules that an agent's settings make.
func RulesOf(settings *config.Agent, proxy bool) Rules {
	return Rules{
		Disabled: settings.DisableModules, Whitelist: settings.WhitelistModules,
		Providers: builtin.Catalog().SiteProviders(settings.Providers), Proxy: proxy,
	}
}

// Functions returns the built-in execution functions behind a site's own, less those that are ruled out.
func (r Rules) Functions(custom function.Custom) *function.Registry {
	return builtin.Functions().With(custom).WithProviders(r.Providers).Behind(r.checkFunction)
}

func (r Rules) checkFunction(name string, builtIn bool) error {
	module, _, _ := strings.Cut(name, ".")
	if err := r.checkModule(module); err != nil {
		return err
	}

	if r.Proxy && builtIn {
		if f, err := builtin.Functions().Lookup(name); err == nil && f.Proxy != function.ProxyAllowed {
			return errProxyHost
		}
	}
	return nil
}

// CheckState is a function.Gate for states. A built-in state needs one, since it does its work without a call to the
// execution module.
func (r Rules) CheckState(name string, builtIn bool) error {
	if !builtIn {
		return nil
	}

	if module := builtin.States().BuiltIn(name).Uses; module != "" {
		if err := r.checkModule(module); err != nil {
			return err
		}
	}
	if r.Proxy && !builtin.Catalog().OfState(name).OnProxy {
		return errProxyHost
	}
	return nil
}

func (r Rules) checkModule(name string) error {
	namesIt := func(entry string) bool {
		module := builtin.Catalog().InSaltFile(entry)
		return entry == name || module != nil && module.Name == name
	}

	switch {
	case slices.ContainsFunc(r.Disabled, namesIt):
		return fmt.Errorf("the setting disable_modules rules out the module %s", name)
	case len(r.Whitelist) > 0 && !slices.Contains(r.Whitelist, name):
		return fmt.Errorf("the setting whitelist_modules rules out the module %s", name)
	}
	return nil
}
