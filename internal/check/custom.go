package check

import (
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/extension"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/sls/state"
)

// siteModules holds the names of a site's own modules.
// A check runs no code, so it takes any function of theirs as good.
type siteModules []string

var takesAnything = &function.Signature{Rest: "args", Extra: "kwargs", SiteOwn: true}

func (m *siteModules) Names() []string { return nil }

func (m *siteModules) Claims(name string, builtIn bool) bool {
	prefix, _, _ := strings.Cut(name, ".")
	return !builtIn && slices.Contains(*m, prefix)
}

func (m *siteModules) Find(name string, builtIn bool) (*function.Function, error) {
	if !m.Claims(name, builtIn) {
		return nil, nil
	}
	return &function.Function{Name: name, Run: function.Dynamic(takesAnything, nil)}, nil
}

type siteStates struct{ *siteModules }

func (s siteStates) Find(name string, builtIn bool) (*state.Function, error) {
	f, err := s.siteModules.Find(name, builtIn)
	if f == nil {
		return nil, err
	}
	return &state.Function{Name: name, Plan: state.Dynamic(takesAnything, nil)}, nil
}

// noteSiteModules must come before the check of any file of any environment.
func (e *environment) noteSiteModules() {
	extensions := e.modulesIn("_extensions") // an executable may bring code of any kind
	e.ownFunctions = slices.Concat(e.ownFunctions, e.modulesIn("_modules"), extensions)
	e.ownStates = slices.Concat(e.ownStates, e.modulesIn("_states"), extensions)
	for _, kind := range []string{"tops", "pillar", "engines", "returners"} {
		e.ownCode[kind] = slices.Concat(e.ownCode[kind], e.modulesIn("_"+kind), extensions)
	}
}

func (e *environment) modulesIn(folder string) (names []string) {
	for _, entry := range e.FilesUnder(folder) {
		names = append(names, extension.ModuleNames(entry, func() []byte {
			text, _ := e.read(entry.Path) // the file's own check reports a fault
			return text
		})...)
	}
	return names
}
