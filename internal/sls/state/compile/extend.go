package compile

import (
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/lang/glob"
	"github.com/brinemesh/brine/internal/lang/value"
)

// exclusions is the content of __exclude__.
type exclusions struct{ ids, files []string }

// takeExclusions removes __exclude__ from the data, and returns what it held.
func (h *High) takeExclusions() exclusions {
	var x exclusions
	list, _ := h.Data.Delete(value.Str("__exclude__"))
	entries, _ := value.Sequence(list)
	for _, entry := range entries {
		switch kind, name := pair(entry); kind {
		case "":
			x.files = append(x.files, value.Text(entry))
		case "sls":
			x.files = append(x.files, value.Text(name))
		case "id":
			x.ids = append(x.ids, value.Text(name))
		default:
			h.errorf("An exclude takes 'sls' or 'id', not '%s'", kind)
		}
	}

	return x
}

func (x exclusions) dropsFile(body *value.Dict) bool {
	sls, ok := body.At("__sls__").(value.Str)
	return ok && slices.ContainsFunc(x.files, func(pattern string) bool { return glob.Match(pattern, string(sls)) })
}

func (x exclusions) drops(d declaration) bool {
	return x.dropsFile(d.body) || slices.Contains(x.ids, d.id)
}

// finder looks up declarations other than by their id.
type finder struct {
	data *value.Dict
	// byArgument holds them by the text of any argument.
	byName, byArgument, bySLS map[string][]declaration
}

func (h *High) finder() *finder {
	f := &finder{
		data:       h.Data,
		byName:     map[string][]declaration{},
		byArgument: map[string][]declaration{},
		bySLS:      map[string][]declaration{},
	}
	for _, d := range h.declarations() {
		sls := value.Text(d.body.At("__sls__"))
		f.bySLS[sls] = append(f.bySLS[sls], d)
		for key, v := range d.named() {
			text, ok := v.(value.Str)
			if ok && key == "name" {
				f.byName[string(text)] = append(f.byName[string(text)], d)
			} else if ok {
				f.byArgument[string(text)] = append(f.byArgument[string(text)], d)
			}
		}
	}

	return f
}

// find returns a module's declarations with an id, or else a name, or else, as
// Salt allows, any argument that reads the same. An empty module stands for any.
func (f *finder) find(module, name string) []declaration {
	body, _ := f.data.At(name).(*value.Dict)
	candidates := [][]declaration{declarationsOf(name, body), f.byName[name], f.byArgument[name]}
	if module == "" {
		candidates = candidates[:2]
	}

	for _, all := range candidates {
		found := slices.DeleteFunc(slices.Clone(all), func(d declaration) bool {
			return module != "" && d.module != module
		})
		if len(found) > 0 {
			return slices.Compact(found)
		}
	}
	return nil
}

// applyExtends removes __extend__ from the data, and applies it. An excluded file extends nothing.
func (h *High) applyExtends(excluded exclusions) {
	list, _ := h.Data.Delete(value.Str("__extend__"))
	entries, _ := value.Sequence(list)
	for _, entry := range entries {
		extensions, _ := entry.(*value.Dict)
		for id, body := range bodies(extensions) {
			if !excluded.dropsFile(body) {
				h.extend(id, body)
			}
		}
	}
}

// extend lays an extension's arguments over those of the state with that id, or else that name.
func (h *High) extend(id string, extension *value.Dict) {
	for key, v := range extension.All() {
		if isMeta(key) {
			continue
		}

		module := value.Text(key)
		arguments, ok := v.(*value.List)
		if !ok {
			h.fault(id, extension, "must extend '%s' with a list of arguments", module)
			continue
		}

		target, ok := h.Data.At(id).(*value.Dict)
		if !ok {
			found := h.finder().find(module, id)
			if len(found) != 1 {
				h.fault(id, extension, "cannot be extended: %s", whyNotOne(found))
				return
			}
			target = found[0].body
		}

		for _, argument := range arguments.Items {
			override(listAt(target, module), argument)
		}
	}
}

// whyNotOne explains a search that found no state, or several.
func whyNotOne(found []declaration) string {
	if len(found) == 0 {
		return "no state has that id or name. Is an include missing?"
	}
	ids := make([]string, len(found))
	for i, d := range found {
		ids[i] = d.id
	}
	return "several states have that name: " + strings.Join(ids, ", ")
}

// override replaces the function or one argument. A requisite is added to instead.
func override(arguments *value.List, argument value.Value) {
	key, v := pair(argument)
	_, isFunction := argument.(value.Str)
	replaced := false
	for i, old := range arguments.Items {
		oldKey, oldValue := pair(old)
		_, wasFunction := old.(value.Str)
		sameKey := key == oldKey || key == "name" && oldKey == "names"
		if isFunction != wasFunction || !sameKey {
			continue
		}

		replaced = true
		targets, wasList := oldValue.(*value.List)
		if more, isList := value.Sequence(v); wasList && isList && accumulates(key) {
			targets.Append(more...)
		} else {
			arguments.Items[i] = argument
		}
	}

	if !replaced {
		arguments.Append(argument)
	}
}

// accumulates reports whether extend adds to an argument's list, where it would replace any other.
func accumulates(key string) bool {
	switch key {
	case "require", "require_any", "watch", "watch_any", "onchanges", "onchanges_any",
		"onfail", "onfail_any", "onfail_all", "prereq", "prerequired", "listen":
		return true
	}
	return false
}
