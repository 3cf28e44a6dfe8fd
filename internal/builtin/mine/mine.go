// Package mine publishes what functions return, for other agents to read.
package mine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/topfile"
	"github.com/brinemesh/brine/targeting"
)

var functions = []function.Function{
	{Name: "mine.get", Params: "tgt, fun, tgt_type:str='glob', exclude_minion:bool=False", ReadOnly: true, OldRun: withMine(get),
		Doc: "Return what the agents that a target selects have published under a name.\n\nFor several names, the result has a dictionary for each."},
	{Name: "mine.update", Params: "clear:bool=False, mine_functions=None", OldRun: withMine(update), Doc: "Run the mine_functions of the settings and the pillar, and publish their results."},
	{Name: "mine.send", Params: "name:str, *args, **kwargs(go to the function)", OldRun: withMine(send),
		Doc: "Run one function and publish its result.\n\nmine_function names the function, if name does not. allow_tgt and allow_tgt_type limit who may read it."},
	{Name: "mine.delete", Params: "fun:str", OldRun: withMine(remove), Doc: "Remove one of this agent's entries."},
	{Name: "mine.flush", OldRun: withMine(flush), Doc: "Remove all of this agent's entries."},
	{Name: "mine.valid", ReadOnly: true, OldRun: valid, Doc: "Return the mine_functions that this agent can run."},
}

func withMine(run func(*function.Call) (value.Value, error)) func(*function.Call) (value.Value, error) {
	return func(c *function.Call) (value.Value, error) {
		if c.Env.Mine == nil {
			return nil, errors.New("no mine is available here")
		}
		return run(c)
	}
}

// Query reads a mine, and shapes the answer as mine.get does. fun is a name,
// names with commas between them, or a list. The agent named except is left out.
func Query(ctx context.Context, mine function.Mine, target targeting.Target, fun value.Value, except string) (*value.Dict, error) {
	items, byName := value.Sequence(fun)
	var names []string
	for _, item := range items {
		names = append(names, value.Text(item))
	}
	if !byName {
		names = slices.Compact(strings.Split(value.Text(fun), ","))
		byName = len(names) > 1
	}
	byAgent, err := mine.Get(ctx, target, names)
	if err != nil {
		return nil, err
	}
	byAgent.Delete(value.Str(except))
	answer := value.NewDict()
	for _, name := range names {
		found := value.NewDict()
		for id, held := range byAgent.All() {
			if entries, _ := held.(*value.Dict); entries.Has(name) {
				found.Set(value.Text(id), entries.At(name))
			}
		}
		if !byName {
			return found, nil
		} else if found.Len() > 0 {
			answer.Set(name, found)
		}
	}
	return answer, nil
}

func get(c *function.Call) (value.Value, error) {
	var except string
	if c.Bool("exclude_minion") {
		except = c.Env.ID
	}
	return Query(c.Ctx, c.Env.Mine, topfile.Target(c.Value("tgt"), c.Str("tgt_type")), c.Value("fun"), except)
}

// recipe says how to make one entry.
type recipe struct {
	// alias is the function, if it is not the entry's name.
	alias  string
	args   []value.Value
	kwargs *value.Dict
	allow  *targeting.Target
}

// parseRecipe reads a dictionary of keywords, or a list of arguments and such dictionaries.
func parseRecipe(definition value.Value) recipe {
	r := recipe{kwargs: value.NewDict()}
	items, _ := value.Sequence(definition)
	if _, isDict := definition.(*value.Dict); isDict {
		items = []value.Value{definition}
	}
	for _, item := range items {
		if keywords, ok := item.(*value.Dict); ok {
			r.kwargs.Update(keywords)
		} else {
			r.args = append(r.args, item)
		}
	}
	take := func(key string) (value.Value, string) {
		v, _ := r.kwargs.Delete(value.Str(key))
		if !value.Truth(v) {
			return nil, ""
		}
		return v, value.Text(v)
	}
	_, r.alias = take("mine_function")
	_, kind := take("allow_tgt_type")
	if allowed, _ := take("allow_tgt"); allowed != nil {
		r.allow = new(topfile.Target(allowed, kind))
	}
	return r
}

func (r recipe) run(c *function.Call, name string) (function.MineEntry, error) {
	fun := cmp.Or(r.alias, name)
	if strings.HasPrefix(fun, "mine.") && fun != "mine.get" {
		return function.MineEntry{}, fmt.Errorf("%s cannot be a mine function", fun)
	}
	data, err := c.Invoke(fun, r.args, r.kwargs)
	return function.MineEntry{Data: data, Allow: r.allow}, err
}

func configured(c *function.Call) (*value.Dict, error) {
	merged, err := c.Invoke("config.merge", []value.Value{value.Str("mine_functions")}, nil)
	definitions, _ := merged.(*value.Dict)
	return definitions, err
}

func update(c *function.Call) (value.Value, error) {
	definitions, _ := c.Value("mine_functions").(*value.Dict)
	if names, isList := value.Sequence(c.Value("mine_functions")); isList {
		definitions = value.NewDict()
		for _, name := range names {
			definitions.Set(value.Text(name), value.None)
		}
	} else if definitions == nil && c.Has("mine_functions") {
		return nil, function.BadArgument("argument 'mine_functions' must be a list or a dictionary")
	}
	if definitions.Len() == 0 {
		pillar, err := c.Pillar()
		if err = cmp.Or(err, function.CheckPillar(pillar)); err != nil {
			return nil, err
		}
		if definitions, err = configured(c); err != nil || definitions.Len() == 0 {
			return value.None, err
		}
	}
	entries := map[string]function.MineEntry{}
	for key, definition := range definitions.All() {
		name := value.Text(key)
		if entry, err := parseRecipe(definition).run(c, name); err != nil {
			c.Env.Log.Error().Err(err).Msgf("the mine function %s failed", name)
			c.Retcode = function.RetcodeSoftFailure
		} else {
			entries[name] = entry
		}
	}
	return value.True, c.Env.Mine.Put(c.Ctx, entries, c.Bool("clear"))
}

func send(c *function.Call) (value.Value, error) {
	r := parseRecipe(c.Extra)
	r.args = c.Rest
	entry, err := r.run(c, c.Str("name"))
	if err != nil {
		return nil, err
	}
	return value.True, c.Env.Mine.Put(c.Ctx, map[string]function.MineEntry{c.Str("name"): entry}, false)
}

func remove(c *function.Call) (value.Value, error) {
	return value.True, c.Env.Mine.Delete(c.Ctx, c.Str("fun"))
}

func flush(c *function.Call) (value.Value, error) {
	return value.True, c.Env.Mine.Put(c.Ctx, nil, true)
}

func valid(c *function.Call) (value.Value, error) {
	definitions, err := configured(c)
	if err != nil || definitions.Len() == 0 {
		return value.None, err
	}
	usable := value.NewDict()
	for key, definition := range definitions.All() {
		name, r := value.Text(key), parseRecipe(definition)
		if r.alias != "" {
			arguments := value.NewList(r.args...)
			for keyword, v := range r.kwargs.All() {
				arguments.Append(value.NewDict().Set(value.Text(keyword), v))
			}
			definition = value.NewDict().Set(r.alias, arguments)
		}
		if c.Env.Functions.Has(cmp.Or(r.alias, name)) {
			usable.Set(name, definition)
		}
	}
	return usable, nil
}
