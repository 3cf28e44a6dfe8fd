package compile

import (
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/lang/value"
)

// edit is an argument that one state gives to another.
type edit struct {
	to       declaration
	argument value.Value
}

// isTransferred reports whether a requisite acts by editing a state. listen_in
// does not: the engine reads it where it stands.
func isTransferred(key string) bool {
	switch key {
	case "require_in", "watch_in", "onfail_in", "onchanges_in", "prereq", "prereq_in", "use", "use_in":
		return true
	}
	return false
}

// transfer turns each _in requisite into the plain one on its targets, and
// serves use. All edits are gathered before any is made, so use does not chain.
func (h *High) transfer(excluded exclusions, disabled []value.Value) {
	f := h.finder()
	var edits []edit
	for _, d := range h.declarations() {
		for kind, v := range d.named() {
			if !isTransferred(kind) || excluded.drops(d) || value.Contains(disabled, value.Str(kind)) {
				continue
			}
			for _, entry := range entries(v) {
				for _, target := range h.targets(f, d, kind, entry) {
					edits = append(edits, editsFor(kind, d, target)...)
				}
			}
		}
	}

	for _, e := range edits {
		override(e.to.arguments, e.argument)
	}
}

// entries returns a requisite's entries, which may be written without dashes.
// Unlike value.Items, it takes each key of a dictionary for an entry.
func entries(v value.Value) []value.Value {
	found, _ := value.Sequence(v)
	pairs, _ := v.(*value.Dict)
	for module, id := range pairs.All() {
		found = append(found, newPair(value.Text(module), id))
	}

	if id, ok := v.(value.Str); ok {
		found = append(found, id)
	}
	return found
}

// targets returns the declarations that one entry of d's requisite names.
func (h *High) targets(f *finder, d declaration, kind string, entry value.Value) []declaration {
	module, name := pair(entry)
	switch {
	case module == "" || module == "id":
		if module == "" {
			name = entry
		}
		// Salt passes over a bare id that names nothing, and takes an id's first module.
		found := f.find("", value.Text(name))
		return found[:min(1, len(found))]
	case module == "sls":
		return f.bySLS[value.Text(name)]
	case !h.undotted(d, kind, module):
		return nil
	}

	found := f.find(module, value.Text(name))
	if len(found) != 1 && kind != "use" && kind != "use_in" && kind != "prereq" {
		h.fault(d.id, d.body, "names '%s: %s' in %s, but %s", module, value.Text(name), kind, whyNotOne(found))
		return nil
	}
	return found
}

// editsFor returns what one requisite of source, which names target, does to the two.
func editsFor(kind string, source, target declaration) []edit {
	point := func(from declaration, kind string, to declaration) edit {
		return edit{from, newPair(kind, value.NewList(newPair(to.module, value.Str(to.id))))}
	}

	switch kind {
	case "use":
		return inherit(source, target)
	case "use_in":
		return inherit(target, source)
	case "prereq":
		return []edit{point(target, "prerequired", source)}
	case "prereq_in":
		return []edit{point(source, "prerequired", target), point(target, "prereq", source)}
	}

	return []edit{point(target, strings.TrimSuffix(kind, "_in"), source)}
}

// inherit gives heir the arguments of model that it lacks, as use does.
func inherit(heir, model declaration) []edit {
	notInherited := []string{"name", "names", "require", "watch", "onchanges", "onfail", "onfail_stop"}
	var edits []edit
	for key, v := range model.named() {
		if !isTransferred(key) && !slices.Contains(notInherited, key) && !heir.has(key) {
			edits = append(edits, edit{heir, newPair(key, value.Clone(v))})
		}
	}
	return edits
}
