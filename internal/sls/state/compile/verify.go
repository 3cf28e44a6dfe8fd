package compile

import (
	"fmt"
	"strings"

	"github.com/brinemesh/brine/internal/lang/value"
)

// Verify checks the shape of every declaration.
func (h *High) Verify() error {
	needs := map[edge]bool{}
	h.Warnings = map[string][]string{}
	for id, body := range bodies(h.Data) {
		for module, v := range body.All() {
			_, isList := v.(*value.List)
			switch {
			case isList || isMeta(module):
			case value.IsNone(v):
				h.fault(id, body, "has a colon after '%s' and no arguments: leave the colon out", value.Text(module))
			default:
				h.fault(id, body, "must give the arguments of '%s' as a list, each after a dash", value.Text(module))
			}
		}

		for _, d := range declarationsOf(id, body) {
			if d.isStray() {
				warning := fmt.Sprintf("ID '%s'%s has '%s' beside its function, where it has no effect: "+
					"put it among the arguments, after a dash.", id, h.place(id, body), d.module)
				h.Warnings[id] = append(h.Warnings[id], warning)
				continue
			}
			h.verifyArguments(d, needs)
		}
	}

	return h.err()
}

// edge says that one declaration waits for another.
type edge struct{ fromModule, fromID, toModule, toID string }

// verifyArguments checks that a declaration has one function, and well-formed requisites, which it adds to needs.
func (h *High) verifyArguments(d declaration, needs map[edge]bool) {
	var functions []string
	for _, argument := range d.arguments.Items {
		switch argument := argument.(type) {
		case value.Str:
			functions = append(functions, string(argument))
			if strings.Contains(strings.TrimSpace(string(argument)), " ") {
				h.fault(d.id, d.body, "has an argument of '%s' that lacks a colon, or the space after it", d.module)
			}
		case *value.Dict:
			if key, _ := pair(argument); argument.Len() > 1 && isVerifiedRequisite(key) {
				h.fault(d.id, d.body,
					"has several keys in the argument '%s': put a dash before each, or indent its value further", key)
			}
		}
	}

	switch {
	case len(functions) == 0:
		h.fault(d.id, d.body, "declares no function for '%s'", d.module)
	case len(functions) > 1:
		h.fault(d.id, d.body, "declares too many functions for '%s': %s", d.module, strings.Join(functions, ", "))
	}

	for key, v := range d.named() {
		entries, isList := value.Sequence(v)
		isRequisite := isVerifiedRequisite(key)
		if !isList && (isRequisite || key == "names") {
			h.fault(d.id, d.body, "must give '%s' as a list", key)
		} else if isRequisite {
			for _, entry := range entries {
				h.verifyRequisite(d, key, entry, needs)
			}
		}
	}
}

// isVerifiedRequisite reports whether Salt checks the form of a requisite before it runs anything.
func isVerifiedRequisite(key string) bool {
	return key == "require" || key == "watch" || key == "prereq" || key == "onchanges"
}

func (h *High) verifyRequisite(d declaration, kind string, entry value.Value, needs map[edge]bool) {
	if _, ok := entry.(value.Str); ok {
		return
	}

	module, target := pair(entry)
	_, isList := target.(*value.List)
	_, isDict := target.(*value.Dict)
	switch {
	case module == "" || isList || isDict:
		h.fault(d.id, d.body, "has an entry in '%s' that is neither an id nor 'module: id'", kind)
	case h.undotted(d, kind, module):
		id := value.Text(target)
		needs[edge{d.module, d.id, module, id}] = true
		if needs[edge{module, id, d.module, d.id}] {
			h.fault(d.id, d.body, "has a recursive requisite: it and '%s' each wait for the other", id)
		}
	}
}

// undotted reports whether a requisite names a bare module. Naming a function is a fault.
func (h *High) undotted(d declaration, kind, module string) bool {
	first, _, dotted := strings.Cut(module, ".")
	if dotted {
		h.fault(d.id, d.body, "names the function '%s' in '%s': write only '%s'", module, kind, first)
	}
	return !dotted
}
