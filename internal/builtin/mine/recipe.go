package mine

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/topfile"
	"github.com/brinemesh/brine/targeting"
)

// recipe says how to make one entry.
type recipe struct {
	// alias is the function, if it is not the entry's name.
	alias  string
	args   []value.Value
	kwargs *value.Dict
	// allow selects who may read the entry. It is nil if all may.
	allow *targeting.Target
}

// parseRecipe reads a dictionary of keywords, or a list of arguments and such dictionaries.
func parseRecipe(definition value.Value) recipe {
	items, _ := value.Sequence(definition)
	if _, isDict := definition.(*value.Dict); isDict {
		items = []value.Value{definition}
	}

	r := recipe{kwargs: value.NewDict()}
	for _, item := range items {
		if keywords, ok := item.(*value.Dict); ok {
			r.kwargs.Update(keywords)
		} else {
			r.args = append(r.args, item)
		}
	}

	// These keywords are for the mine, and the function does not get them.
	r.alias = takeText(r.kwargs, "mine_function")
	kind := takeText(r.kwargs, "allow_tgt_type")
	if allowed, _ := r.kwargs.Delete(value.Str("allow_tgt")); value.Truth(allowed) {
		r.allow = new(topfile.Target(allowed, kind))
	}
	return r
}

// takeText removes a keyword and returns its text, which is empty for a false value.
func takeText(keywords *value.Dict, key string) string {
	if v, _ := keywords.Delete(value.Str(key)); value.Truth(v) {
		return value.Text(v)
	}
	return ""
}

func (r recipe) run(c *function.Call, name string) (function.MineEntry, error) {
	fun := cmp.Or(r.alias, name)
	if strings.HasPrefix(fun, "mine.") && fun != "mine.get" {
		return function.MineEntry{}, fmt.Errorf("%s cannot be a mine function", fun)
	}

	data, err := c.Invoke(fun, r.args, r.kwargs)
	return function.MineEntry{Data: data, Allow: r.allow}, err
}

// aliased returns a recipe that has an alias as mine.valid shows it: the function, with a list of its arguments.
func (r recipe) aliased() *value.Dict {
	arguments := value.NewList(r.args...)
	for keyword, v := range r.kwargs.All() {
		arguments.Append(value.NewDict().Set(value.Text(keyword), v))
	}
	return value.NewDict().Set(r.alias, arguments)
}
