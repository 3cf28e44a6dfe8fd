// Package mine publishes what functions return, for other agents to read.
package mine

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/topfile"
	"github.com/brinemesh/brine/targeting"
)

var functions = []function.Function{
	{
		Name: "mine.get", Run: withMine(get), ReadOnly: true,
		Doc: "Return what the agents that a target selects have published under a name.",
	},
	{
		Name: "mine.update", Run: withMine(update),
		Doc: "Run the mine_functions of the settings and the pillar, and publish their results.",
	},
	{
		Name: "mine.send", Run: withMine(send),
		Doc: "Run one function and publish its result.\n\n" +
			"mine_function names the function, if name does not. allow_tgt and allow_tgt_type limit who may read it.",
	},
	{Name: "mine.delete", Run: withMine(remove), Doc: "Remove one of this agent's entries."},
	{Name: "mine.flush", Run: withMine(flush), Doc: "Remove all of this agent's entries."},
	{
		Name: "mine.valid", Run: function.Plain(valid), ReadOnly: true,
		Doc: "Return the mine_functions that this agent can run.",
	},
}

func withMine[A any](run func(*function.Call, A) (value.Value, error)) function.Handler {
	return function.With(func(c *function.Call, a A) (value.Value, error) {
		if !function.Present(c.Env.Mine) {
			return nil, errors.New("no mine is available here")
		}
		return run(c, a)
	})
}

type getArgs struct {
	Target      value.Value `arg:"tgt" doc:"the agents whose entries to read"`
	Names       value.Value `arg:"fun" doc:"the entry's name; for several, in a list or between commas, the result has a dictionary for each"`
	Type        string      `arg:"tgt_type=glob" doc:"the kind of target, such as grain or compound"`
	ExcludeSelf bool        `arg:"exclude_minion=False" doc:"leave out this agent's own entry"`
}

func get(c *function.Call, a getArgs) (value.Value, error) {
	var except string
	if a.ExcludeSelf {
		except = c.Env.ID
	}
	return Query(c.Ctx, c.Env.Mine, topfile.Target(a.Target, a.Type), a.Names, except)
}

// Query reads a mine, and shapes the answer as mine.get does. fun is a name,
// names with commas between them, or a list. The agent named except is left out.
func Query(
	ctx context.Context, mine function.Mine, target targeting.Target, fun value.Value, except string,
) (*value.Dict, error) {
	_, isList := value.Sequence(fun)
	names := value.Texts(fun)
	if !isList {
		names = slices.Compact(strings.Split(value.Text(fun), ","))
	}

	byAgent, err := mine.Get(ctx, target, names)
	if err != nil {
		return nil, err
	}
	byAgent.Delete(value.Str(except))

	if !isList && len(names) == 1 {
		return entriesNamed(names[0], byAgent), nil
	}

	byName := value.NewDict()
	for _, name := range names {
		if found := entriesNamed(name, byAgent); found.Len() > 0 {
			byName.Set(name, found)
		}
	}
	return byName, nil
}

// entriesNamed returns one entry of each agent that has it, by the agent's id.
func entriesNamed(name string, byAgent *value.Dict) *value.Dict {
	found := value.NewDict()
	for id, held := range byAgent.All() {
		if entries, _ := held.(*value.Dict); entries.Has(name) {
			found.Set(value.Text(id), entries.At(name))
		}
	}
	return found
}

type updateArgs struct {
	Clear     bool        `arg:"clear=False" doc:"remove this agent's other entries"`
	Functions value.Value `arg:"mine_functions=None" doc:"names, or definitions as in the setting, to run in place of the configured ones"`
}

func update(c *function.Call, a updateArgs) (value.Value, error) {
	definitions, err := a.definitions(c)
	if err != nil {
		return nil, err
	}
	if definitions.Len() == 0 {
		return value.None, nil
	}

	// One function's failure does not hold back the others' results.
	entries := map[string]function.MineEntry{}
	for key, definition := range definitions.All() {
		name := value.Text(key)
		entry, err := parseRecipe(definition).run(c, name)
		if err != nil {
			c.Env.Log.Error().Err(err).Str("name", name).Msg("a mine function failed")
			c.Retcode = function.RetcodeSoftFailure
			continue
		}
		entries[name] = entry
	}

	return value.True, c.Env.Mine.Put(c.Ctx, entries, a.Clear)
}

// definitions returns the mine functions that the call gives, or else the configured ones.
func (a updateArgs) definitions(c *function.Call) (*value.Dict, error) {
	given, isDict := a.Functions.(*value.Dict)
	if names, isList := value.Sequence(a.Functions); isList {
		given = value.NewDict()
		for _, name := range names {
			given.Set(value.Text(name), value.None)
		}
	} else if !isDict && !value.IsNone(a.Functions) {
		return nil, function.BadArgument("argument 'mine_functions' must be a list or a dictionary")
	}
	if given.Len() > 0 {
		return given, nil
	}

	// A broken pillar may lack some of the definitions.
	pillar, err := c.Pillar()
	if err != nil {
		return nil, err
	}
	if err := function.CheckPillar(pillar); err != nil {
		return nil, err
	}
	return configured(c)
}

func configured(c *function.Call) (*value.Dict, error) {
	merged, err := c.Invoke("config.merge", []value.Value{value.Str("mine_functions")}, nil)
	definitions, _ := merged.(*value.Dict)
	return definitions, err
}

type sendArgs struct {
	Name  string        `arg:"name" doc:"the entry's name, which is also the function unless mine_function is given"`
	Items []value.Value `arg:"*args" doc:"the function's positional arguments"`
	Extra *value.Dict   `arg:"**kwargs" doc:"go to the function"`
}

func send(c *function.Call, a sendArgs) (value.Value, error) {
	r := parseRecipe(a.Extra)
	r.args = a.Items

	entry, err := r.run(c, a.Name)
	if err != nil {
		return nil, err
	}
	return value.True, c.Env.Mine.Put(c.Ctx, map[string]function.MineEntry{a.Name: entry}, false)
}

type removeArgs struct {
	Name string `arg:"fun" doc:"the entry's name"`
}

func remove(c *function.Call, a removeArgs) (value.Value, error) {
	return value.True, c.Env.Mine.Delete(c.Ctx, a.Name)
}

func flush(c *function.Call, _ struct{}) (value.Value, error) {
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
			definition = r.aliased()
		}
		if c.Env.Functions.Has(cmp.Or(r.alias, name)) {
			usable.Set(name, definition)
		}
	}
	return usable, nil
}
