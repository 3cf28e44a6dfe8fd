package module

import (
	"cmp"
	"slices"
	"sync"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/state"
)

// Catalog holds modules. Once they are added, it is safe for concurrent use.
type Catalog struct {
	modules []Module

	// The registries are built on first use, since many commands need only one, or neither.
	functionsOnce, statesOnce sync.Once
	functions                 *function.Registry
	states                    *state.Registry
}

// Add adds modules. It panics if a name is repeated.
func (c *Catalog) Add(modules ...Module) {
	for _, m := range modules {
		if c.Named(m.Name) != nil {
			panic("the module " + m.Name + " is declared twice")
		}
		c.modules = append(c.modules, m)
	}
}

// Modules returns them all. Do not change them.
func (c *Catalog) Modules() []Module { return c.modules }

func (c *Catalog) find(matches func(*Module) bool) *Module {
	for i := range c.modules {
		if matches(&c.modules[i]) {
			return &c.modules[i]
		}
	}
	return nil
}

// Named returns the module of a name, or nil.
func (c *Catalog) Named(name string) *Module {
	return c.find(func(m *Module) bool { return m.Name == name })
}

// InSaltFile returns the module that one of Salt's files provides, or nil.
func (c *Catalog) InSaltFile(file string) *Module {
	return c.find(func(m *Module) bool { return m.Name == file || slices.Contains(m.SaltFiles, file) })
}

// OfState returns the module that declares a state function, or nil.
func (c *Catalog) OfState(name string) *Module {
	return c.find(func(m *Module) bool {
		return slices.ContainsFunc(m.States, func(f state.Function) bool { return f.Name == name })
	})
}

// SiteProviders returns those entries of the providers setting that name no built-in module, for
// [function.Registry.WithProviders]. A built-in module reads the entry that chooses among its own kinds.
func (c *Catalog) SiteProviders(setting *value.Dict) map[string]string {
	providers := map[string]string{}
	for key, v := range setting.All() {
		name, provider := value.Text(key), value.Text(v)

		// Before Salt gave these files the module's name as a suffix, systemd_service was systemd.
		builtIn := cmp.Or(c.InSaltFile(provider), c.InSaltFile(provider+"_"+name))
		if value.Truth(v) && (builtIn == nil || builtIn.Name != name) {
			providers[name] = provider
		}
	}
	return providers
}

// Functions returns the execution functions of every module.
func (c *Catalog) Functions() *function.Registry {
	c.functionsOnce.Do(func() {
		lists := make([][]function.Function, len(c.modules))
		for i := range c.modules {
			lists[i] = c.modules[i].functions()
		}
		c.functions = function.NewRegistry(lists...)
	})
	return c.functions
}

// States returns the state functions of every module.
func (c *Catalog) States() *state.Registry {
	c.statesOnce.Do(func() {
		lists := make([][]state.Function, len(c.modules))
		for i := range c.modules {
			lists[i] = c.modules[i].states()
		}
		c.states = state.NewRegistry(lists...)
	})
	return c.states
}
