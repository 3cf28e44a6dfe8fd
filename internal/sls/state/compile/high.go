// Package compile turns SLS files into high data, and high data into the low
// data that the state engine runs. Both are plain values, shaped as Salt shows them.
//
// There are three stages:
//
//   - [Top] takes an agent's call, and gives the SLS names that the top files select for it.
//   - [Load] takes SLS names, renders them with their includes, and gives a [High]: each id with its declarations.
//   - [High.Low] applies extend, the _in requisites, use and exclude, and gives one dictionary for each state,
//     in running order.
//
// A stage goes on after a fault, and returns all that it found as [Errors].
package compile

import (
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/lang/value"
)

// Errors lists all that is wrong with a tree.
type Errors []string

func (e Errors) Error() string { return strings.Join(e, "\n") }

// High is high data on its way to becoming low data.
type High struct {
	// Data maps each id to its declarations, and may hold __extend__ and __exclude__.
	Data *value.Dict
	// Warnings holds, by id, what Verify found wrong and can do without.
	Warnings map[string][]string
	// locate says where in an SLS an id is written. It is nil without files.
	locate func(env, sls, id string) string
	errors Errors
}

// FromData reads high data that comes from a caller or a lone template.
func FromData(data value.Value) (*High, error) {
	given, ok := data.(*value.Dict)
	if !ok {
		return nil, Errors{"High data must be a dictionary, not a " + data.TypeName()}
	}

	h := &High{Data: value.NewDict()}
	for id, body := range value.Clone(given).All() {
		switch name := value.Text(id); {
		case name == "include" || name == "exclude" || name == "extend":
			h.errorf("'%s' can be used only in an SLS file", name)
		case isMeta(id):
			h.Data.Set(name, body)
		default:
			h.add(id, body, nil)
		}
	}
	return h, h.err()
}

// Exclude drops SLS names, or {id: name} and {sls: name} entries, from the low data.
func (h *High) Exclude(entries ...value.Value) {
	if len(entries) > 0 {
		listAt(h.Data, "__exclude__").Append(entries...)
	}
}

func (h *High) err() error {
	if len(h.errors) == 0 {
		return nil
	}
	return h.errors
}

func (h *High) errorf(format string, args ...any) {
	h.errors = append(h.errors, fmt.Sprintf(format, args...))
}

// fault reports a fault in the declaration of an id.
func (h *High) fault(id string, body *value.Dict, format string, args ...any) {
	h.errorf("ID '%s'%s %s", id, h.place(id, body), fmt.Sprintf(format, args...))
}

// place returns the words that say where an id is declared, with a space before them, or "".
func (h *High) place(id string, body *value.Dict) string {
	if !body.Has("__sls__") {
		return ""
	}

	env, sls := value.Text(body.At("__env__")), value.Text(body.At("__sls__"))
	place := fmt.Sprintf(" in SLS '%s:%s'", env, sls)
	if h.locate != nil {
		place += h.locate(env, sls, id)
	}
	return place
}

// add takes one id into the data, and returns its body if it is sound.
func (h *High) add(key, given value.Value, origin *value.Dict) *value.Dict {
	id := value.Text(key)
	if _, ok := key.(value.Str); !ok {
		h.fault(id, origin, "is a %s, not text: put it in quotes", key.TypeName())
		return nil
	}

	body := h.normalize(id, given, origin)
	if earlier, ok := h.Data.At(id).(*value.Dict); ok && body != nil {
		h.errorf("Detected conflicting IDs: '%s' is declared both%s and%s. IDs must be unique.",
			id, h.place(id, earlier), h.place(id, body))
		return nil
	}
	if body != nil {
		h.Data.Set(id, body)
	}
	return body
}

// normalize rewrites "module.function" keys as the module, with the function
// last among its arguments, and adds the origin: __sls__ and __env__.
func (h *High) normalize(id string, given value.Value, origin *value.Dict) *value.Dict {
	// The short form: "id: module.function".
	if short, ok := given.(value.Str); ok {
		if module, function, ok := strings.Cut(string(short), "."); ok {
			return origin.Copy().Set(module, value.NewList(value.Str(function)))
		}
	}

	body, ok := given.(*value.Dict)
	if !ok {
		h.fault(id, origin, "is not a dictionary")
		return nil
	}

	for _, key := range body.Keys() {
		module, function, dotted := strings.Cut(value.Text(key), ".")
		arguments, isList := body.At(value.Text(key)).(*value.List)
		if !dotted || !isList || isMeta(key) {
			continue
		}
		if body.Has(module) {
			h.fault(id, origin, "contains multiple state declarations of the same type, '%s'", module)
			return nil
		}

		body.Delete(key)
		arguments.Append(value.Str(function))
		body.Set(module, arguments)
	}

	for key, v := range origin.All() {
		if !body.Has(value.Text(key)) {
			body.Set(value.Text(key), v)
		}
	}
	return body
}

// isMeta reports whether a key is the compiler's own, such as __sls__.
func isMeta(key value.Value) bool { return strings.HasPrefix(value.Text(key), "__") }

// listAt returns the list under a key, which it adds if need be.
func listAt(d *value.Dict, key string) *value.List {
	list, ok := d.At(key).(*value.List)
	if !ok {
		list = value.NewList()
		d.Set(key, list)
	}
	return list
}

// bodies yields each id with its declarations.
func bodies(data *value.Dict) iter.Seq2[string, *value.Dict] {
	return func(yield func(string, *value.Dict) bool) {
		for id, v := range data.All() {
			body, ok := v.(*value.Dict)
			if !ok || isMeta(id) {
				continue
			}
			if !yield(value.Text(id), body) {
				return
			}
		}
	}
}

// declaration is one state module's part of an id.
type declaration struct {
	id, module string
	body       *value.Dict
	// arguments holds the function's name, and a dictionary of one key for each argument.
	arguments *value.List
}

func declarationsOf(id string, body *value.Dict) []declaration {
	var found []declaration
	for module, v := range body.All() {
		if arguments, ok := v.(*value.List); ok && !isMeta(module) {
			found = append(found, declaration{id, value.Text(module), body, arguments})
		}
	}
	return found
}

func (h *High) declarations() []declaration {
	var all []declaration
	for id, body := range bodies(h.Data) {
		all = append(all, declarationsOf(id, body)...)
	}
	return slices.DeleteFunc(all, declaration.isStray)
}

// isStray reports whether it is a requisite that was indented as a state module is. Salt passes over these two.
func (d declaration) isStray() bool { return d.module == "require" || d.module == "watch" }

// pair returns the first entry of a dictionary, and "" for any other value.
func pair(v value.Value) (string, value.Value) {
	d, _ := v.(*value.Dict)
	for key, item := range d.All() {
		return value.Text(key), item
	}
	return "", value.None
}

func newPair(key string, v value.Value) *value.Dict { return value.NewDict().Set(key, v) }

// named yields the arguments, without the function. One item may hold several,
// as it does when the value under "- context:" is indented too little.
func (d declaration) named() iter.Seq2[string, value.Value] {
	return func(yield func(string, value.Value) bool) {
		for _, argument := range d.arguments.Items {
			keywords, _ := argument.(*value.Dict)
			for key, v := range keywords.All() {
				if !yield(value.Text(key), v) {
					return
				}
			}
		}
	}
}

func (d declaration) has(name string) bool {
	for key := range d.named() {
		if key == name {
			return true
		}
	}
	return false
}
