package jinja

import (
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/lang/value"
)

// A scope holds the variables that a template, loop pass, macro call or block has set.
type scope struct {
	parent *scope
	// names and values pair off. A scope has few variables and a short life, so a map would cost more.
	names  []string
	values []value.Value

	// template holds the code that runs in this scope.
	template   *template
	instance   *instance
	autoescape bool
	// silent drops output, as the top level of a template does once it extends another.
	silent bool
}

// child returns an empty scope inside s, with the same settings.
func (s *scope) child() *scope {
	return &scope{parent: s, template: s.template, instance: s.instance, autoescape: s.autoescape, silent: s.silent}
}

// get returns the innermost variable of a name, or nil.
func (s *scope) get(name string) value.Value {
	for ; s != nil; s = s.parent {
		if i := slices.Index(s.names, name); i >= 0 {
			return s.values[i]
		}
	}
	return nil
}

// set sets a variable in s itself. One of the same name further out is hidden, and never changed.
func (s *scope) set(name string, v value.Value) {
	if i := slices.Index(s.names, name); i >= 0 {
		s.values[i] = v
		return
	}

	s.names = append(s.names, name)
	s.values = append(s.values, v)
}

// bind sets a variable. At the top level, it also decides whether an import sees it.
func (s *scope) bind(name string, v value.Value, exported bool) {
	s.set(name, v)
	if s != s.instance.top || strings.HasPrefix(name, "_") {
		return
	}

	if exported {
		s.instance.exports.Set(name, v)
	} else {
		s.instance.exports.Delete(value.Str(name))
	}
}

// snapshot returns the variables as they are now, innermost first, for an import with context.
func (s *scope) snapshot() *scope {
	flat := &scope{}
	for ; s != nil; s = s.parent {
		flat.names = append(flat.names, s.names...)
		flat.values = append(flat.values, s.values...)
	}
	return flat
}
