// Package module declares a module: one subject's functions and states, and every fact about them.
// A [Catalog] takes the declarations, and gives the registries of execution functions and of states.
package module

import (
	"cmp"
	"slices"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/sls/state"
)

// Module declares one subject, such as pkg.
type Module struct {
	// Name is what comes before the dot in the names of its functions.
	Name string
	// SaltFiles are the files that provide it in Salt, where they have other names. The settings disable_modules and
	// providers take those.
	SaltFiles []string
	// SaltFile returns the one of them that Salt would load on this machine. Without it, that is the first.
	SaltFile func(*function.Call) string

	// Platforms, Where and OnProxy hold for each of its functions that does not say otherwise. Platforms and OnProxy
	// hold for its states too.
	Platforms []string
	Where     function.Where
	OnProxy   bool

	Functions []function.Function
	States    []state.Function
	// StatesUse names the execution module whose work its states do, if any. Whatever rules out or replaces that
	// module applies to them too.
	StatesUse string
}

// Provider returns the file that provides the module in Salt, on this machine.
func (m *Module) Provider(c *function.Call) string {
	if m.SaltFile != nil {
		return m.SaltFile(c)
	}
	return cmp.Or(cmp.Or(m.SaltFiles...), m.Name)
}

// functions returns its functions, with what they take from the module filled in.
func (m *Module) functions() []function.Function {
	proxy := function.ProxyRefused
	if m.OnProxy {
		proxy = function.ProxyAllowed
	}

	functions := slices.Clone(m.Functions)
	for i := range functions {
		f := &functions[i]
		f.Where, f.Proxy = cmp.Or(f.Where, m.Where), cmp.Or(f.Proxy, proxy)
		if f.Platforms == nil {
			f.Platforms = m.Platforms
		}
	}
	return functions
}

// states does the same for its states.
func (m *Module) states() []state.Function {
	states := slices.Clone(m.States)
	for i := range states {
		f := &states[i]
		f.Uses = cmp.Or(f.Uses, m.StatesUse)
		if f.Platforms == nil {
			f.Platforms = m.Platforms
		}
	}
	return states
}
