package grains

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/state"
)

var stateFunctions = []state.Function{
	{Name: "grains.exists", Params: "name:str, delimiter:str=':'", OldPlan: planner(exists), Doc: "Fail unless a grain exists."},
	{Name: "grains.present", Params: "name:str, value, delimiter:str=':', force:bool=False", OldPlan: planner(present),
		Doc: "Set a grain.\n\nReplacing a list or dictionary, or replacing a value with one, needs force."},
	{Name: "grains.absent", Params: "name:str, destructive:bool=False, delimiter:str=':', force:bool=False", OldPlan: planner(absent),
		Doc: "Set a grain to None, or with destructive remove it.\n\nA list or dictionary needs force."},
	{Name: "grains.list_present", Params: "name:str, value:list, delimiter:str=':'", OldPlan: planner(listPresent), Doc: "Keep values in a list grain, which is made if need be."},
	{Name: "grains.list_absent", Params: "name:str, value:list, delimiter:str=':'", OldPlan: planner(listAbsent), Doc: "Keep values out of a list grain."},
	{Name: "grains.append", Params: "name:str, value, convert:bool=False, delimiter:str=':'", OldPlan: planner(appendItemState),
		Doc: "Keep a value in a list grain that exists.\n\nconvert first makes a list of a grain that is not one."},
}

// grain is the grain that a state names, as it is now.
type grain struct {
	*state.Call
	path    string
	current value.Value
	found   bool
}

func planner(plan func(grain) (state.Plan, error)) state.OldPlanner {
	return func(c *state.Call) (state.Plan, error) {
		g := grain{Call: c, path: c.Str("name")}
		if delimiter := c.Str("delimiter"); delimiter != "" {
			g.path = strings.ReplaceAll(g.path, delimiter, ":")
		}
		g.current, g.found = value.Traverse(c.Env.Grains.All(), g.path, ":")
		g.current = value.Clone(g.current)
		return plan(g)
	}
}

func (g grain) unchanged(how string) (state.Plan, error) {
	return state.Unchanged("Grain " + g.path + " " + how), nil
}

// set stores a value, and returns the changes that the grains.set function reports.
func (g grain) set(v value.Value, force, destructive bool) (*value.Dict, error) {
	answer, err := g.Invoke("grains.set", []value.Value{value.Str(g.path), v, value.Bool(force), value.Bool(destructive)}, nil)
	reply, _ := answer.(*value.Dict)
	if err == nil && !value.Truth(reply.At("result")) {
		err = errors.New(value.Text(reply.At("comment")))
	}
	changes, _ := reply.At("changes").(*value.Dict)
	return changes, err
}

// change plans to store a value, and to report the same changes in a test and for real.
func (g grain) change(v value.Value, force, destructive bool, changes *value.Dict) (state.Plan, error) {
	return state.Change("Grain "+g.path+" is set to be changed", changes, func() (state.Report, error) {
		if _, err := g.set(v, force, destructive); err != nil {
			return state.Report{}, err
		}
		return state.Done("Grain "+g.path+" was changed", changes), nil
	}), nil
}

func one(key string, v value.Value) *value.Dict { return value.NewDict().Set(key, v) }

func exists(g grain) (state.Plan, error) {
	if !g.found {
		return state.Plan{}, fmt.Errorf("the grain %s does not exist", g.path)
	}
	return g.unchanged("exists")
}

func present(g grain) (state.Plan, error) {
	wanted := g.Value("value")
	preview := one("changed", one(g.path, wanted))
	if !g.found {
		preview = one("new", value.Str(g.path))
	} else if value.Equal(g.current, wanted) {
		return g.unchanged("is already set")
	}
	return state.Change("Grain "+g.path+" is set to be changed", preview, func() (state.Report, error) {
		changes, err := g.set(wanted, g.Bool("force"), false)
		return state.Done("Grain "+g.path+" was set", changes), err
	}), nil
}

func absent(g grain) (state.Plan, error) {
	switch {
	case g.found && g.Bool("destructive"):
		return g.change(value.None, g.Bool("force"), true, one("deleted", value.Str(g.path)))
	case value.IsNone(g.current):
		return g.unchanged("has no value")
	}
	return g.change(value.None, g.Bool("force"), false, one("grain", value.Str(g.path)).Set("value", value.None))
}

func (g grain) items() ([]value.Value, error) {
	items, isList := value.Sequence(g.current)
	if !isList && value.Truth(g.current) {
		return nil, fmt.Errorf("the grain %s is not a list", g.path)
	}
	return slices.Clone(items), nil
}

func listPresent(g grain) (state.Plan, error) {
	items, err := g.items()
	if err != nil {
		return state.Plan{}, err
	}
	had := len(items)
	for _, v := range g.List("value") {
		if !value.Contains(items, v) {
			items = append(items, v)
		}
	}
	if len(items) == had {
		return g.unchanged("already holds the value")
	}
	before := g.current
	if !g.found {
		before = value.Str("")
	}
	return state.Change("Grain "+g.path+" is set to gain the value", one("new", before), func() (state.Report, error) {
		if _, err := g.set(value.NewList(items...), true, false); err != nil {
			return state.Report{}, err
		}
		top, _, _ := strings.Cut(g.path, ":")
		return state.Done("Grain "+g.path+" gained the value", one("new", one(top, value.Clone(g.Env.Grains.All().At(top))))), nil
	}), nil
}

func listAbsent(g grain) (state.Plan, error) {
	items, err := g.items()
	if err != nil {
		return state.Plan{}, err
	}
	deleted := slices.DeleteFunc(slices.Clone(g.List("value")), func(v value.Value) bool { return !value.Contains(items, v) })
	if len(deleted) == 0 {
		return g.unchanged("does not hold the value")
	}
	kept := slices.DeleteFunc(items, func(v value.Value) bool { return value.Contains(deleted, v) })
	return g.change(value.NewList(kept...), true, false, one("deleted", value.NewList(deleted...)))
}

func appendItemState(g grain) (state.Plan, error) {
	wanted := g.Value("value")
	items, isList := value.Sequence(g.current)
	switch {
	case !g.found:
		return exists(g)
	case !isList && !g.Bool("convert"):
		return state.Plan{}, fmt.Errorf("the grain %s is not a list", g.path)
	case !isList && !value.IsNone(g.current):
		items = []value.Value{g.current}
	}
	added, several := value.Sequence(wanted)
	if !several {
		added = []value.Value{wanted}
	}
	added = slices.DeleteFunc(slices.Clone(added), func(v value.Value) bool { return value.Contains(items, v) })
	if isList && len(added) == 0 {
		return g.unchanged("already holds the value")
	}
	return g.change(value.NewList(append(items, added...)...), true, false, one("added", wanted))
}
