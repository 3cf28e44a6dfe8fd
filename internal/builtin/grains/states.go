package grains

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/state"
)

// The states for lists do not follow an override: they store the whole list, where Salt's call grains.append and
// grains.remove.
var stateFunctions = []state.Function{
	{Name: "grains.exists", Plan: planner(exists), FollowsOverride: true, Doc: "Fail unless a grain exists."},
	{Name: "grains.present", Plan: planner(present), FollowsOverride: true, Doc: "Set a grain."},
	{Name: "grains.absent", Plan: planner(absent), FollowsOverride: true, Doc: "Set a grain to None, or remove it."},
	{
		Name: "grains.list_present", Plan: planner(listPresent),
		Doc: "Keep values in a list grain, which is made if need be.",
	},
	{Name: "grains.list_absent", Plan: planner(listAbsent), Doc: "Keep values out of a list grain."},
	{Name: "grains.append", Plan: planner(appended), Doc: "Keep a value in a list grain that exists."},
}

type nameArg struct {
	Name string `arg:"name" doc:"the grain, or a path into one such as app:port"`
}

func (a nameArg) name() string { return a.Name }

// pathArgs are the arguments of a state that names a grain.
type pathArgs interface {
	name() string
	separator() string
}

// planner reads the grain that a state names, and hands it to plan.
func planner[A pathArgs](plan func(grain, A) (state.Plan, error)) state.Planner {
	return state.With(func(c *state.Call, a A) (state.Plan, error) {
		g, err := readGrain(c, strings.ReplaceAll(a.name(), a.separator(), ":"))
		if err != nil {
			return state.Plan{}, err
		}
		return plan(g, a)
	})
}

// grain is the grain that a state names, as it is now.
type grain struct {
	call *state.Call
	path string
	// current is None if the grain is not found.
	current value.Value
	found   bool
}

func readGrain(c *state.Call, path string) (grain, error) {
	if !c.Overridden() {
		current, found := value.Traverse(c.Env.Grains.All(), path, ":")
		return grain{call: c, path: path, current: value.Clone(current), found: found}, nil
	}

	// grains.get tells of a missing grain only by returning the default, so that must be a value that no grain has.
	const missing = value.Str("<there is no such grain>")
	current, err := c.Invoke("grains.get", []value.Value{value.Str(path), missing}, nil)
	if err != nil {
		return grain{}, err
	}
	if value.Equal(current, missing) {
		return grain{call: c, path: path, current: value.None}, nil
	}
	return grain{call: c, path: path, current: value.Clone(current), found: true}, nil
}

func (g grain) comment(predicate string) string { return "Grain " + g.path + " " + predicate }

func (g grain) unchanged(why string) (state.Plan, error) { return state.Unchanged(g.comment(why)), nil }

// set calls the grains.set function on the grain, and returns the changes that it reports.
func (g grain) set(to setArgs) (*value.Dict, error) {
	args := []value.Value{value.Str(g.path), to.Val, value.Bool(to.Force), value.Bool(to.Destructive)}
	answer, err := g.call.Invoke("grains.set", args, nil)
	if err != nil {
		return nil, err
	}

	reply, _ := answer.(*value.Dict)
	changes, _ := reply.At("changes").(*value.Dict)
	if !value.Truth(reply.At("result")) {
		return changes, errors.New(value.Text(reply.At("comment")))
	}
	return changes, nil
}

// change plans to set the grain, and to report the same changes in a test and for real.
func (g grain) change(to setArgs, changes *value.Dict) (state.Plan, error) {
	return state.Change(g.comment("is set to be changed"), changes, func() (state.Report, error) {
		if _, err := g.set(to); err != nil {
			return state.Report{}, err
		}
		return state.Done(g.comment("was changed"), changes), nil
	}), nil
}

func toList(items []value.Value) setArgs { return setArgs{Val: value.NewList(items...), Force: true} }

func dictOf(key string, v value.Value) *value.Dict { return value.NewDict().Set(key, v) }

func (g grain) errMissing() error { return fmt.Errorf("the grain %s does not exist", g.path) }

func (g grain) errNotList() error { return fmt.Errorf("the grain %s is not a list", g.path) }

type existsArgs struct {
	nameArg
	delimiterArg
}

func exists(g grain, _ existsArgs) (state.Plan, error) {
	if !g.found {
		return state.Plan{}, g.errMissing()
	}
	return g.unchanged("exists")
}

type presentArgs struct {
	nameArg
	Value value.Value `arg:"value" doc:"the value that it is to have"`
	delimiterArg
	Force bool `arg:"force=False" doc:"allow a list or dictionary to be replaced, or to replace another value"`
}

func present(g grain, a presentArgs) (state.Plan, error) {
	if g.found && value.Equal(g.current, a.Value) {
		return g.unchanged("is already set")
	}

	preview := dictOf("changed", dictOf(g.path, a.Value))
	if !g.found {
		preview = dictOf("new", value.Str(g.path))
	}
	return state.Change(g.comment("is set to be changed"), preview, func() (state.Report, error) {
		changes, err := g.set(setArgs{Val: a.Value, Force: a.Force})
		return state.Done(g.comment("was set"), changes), err
	}), nil
}

type absentArgs struct {
	nameArg
	Destructive bool `arg:"destructive=False" doc:"remove the grain, rather than set it to None"`
	delimiterArg
	Force bool `arg:"force=False" doc:"do so even if it is a list or dictionary"`
}

func absent(g grain, a absentArgs) (state.Plan, error) {
	to := setArgs{Val: value.None, Force: a.Force, Destructive: a.Destructive}
	switch {
	case g.found && a.Destructive:
		return g.change(to, dictOf("deleted", value.Str(g.path)))
	case value.IsNone(g.current):
		return g.unchanged("has no value")
	}
	return g.change(to, dictOf("grain", value.Str(g.path)).Set("value", value.None))
}

type listArgs struct {
	nameArg
	Values []value.Value `arg:"value" doc:"one item, or a list of several"`
	delimiterArg
}

// items returns a copy of the list. A grain that is missing or empty has no items.
func (g grain) items() ([]value.Value, error) {
	items, isList := value.Sequence(g.current)
	if !isList && value.Truth(g.current) {
		return nil, g.errNotList()
	}
	return slices.Clone(items), nil
}

func listPresent(g grain, a listArgs) (state.Plan, error) {
	items, err := g.items()
	if err != nil {
		return state.Plan{}, err
	}

	had := len(items)
	for _, v := range a.Values {
		if !value.Contains(items, v) {
			items = append(items, v)
		}
	}
	if len(items) == had {
		return g.unchanged("already holds the value")
	}

	// As in Salt, a test shows the list as it is, and a real run the whole top-level grain.
	before := g.current
	if !g.found {
		before = value.Str("")
	}
	return state.Change(g.comment("is set to gain the value"), dictOf("new", before), func() (state.Report, error) {
		if _, err := g.set(toList(items)); err != nil {
			return state.Report{}, err
		}

		top, _, _ := strings.Cut(g.path, ":")
		after := value.Clone(g.call.Env.Grains.All().At(top))
		return state.Done(g.comment("gained the value"), dictOf("new", dictOf(top, after))), nil
	}), nil
}

func listAbsent(g grain, a listArgs) (state.Plan, error) {
	items, err := g.items()
	if err != nil {
		return state.Plan{}, err
	}

	deleted := slices.DeleteFunc(slices.Clone(a.Values), func(v value.Value) bool { return !value.Contains(items, v) })
	if len(deleted) == 0 {
		return g.unchanged("does not hold the value")
	}

	kept := slices.DeleteFunc(items, func(v value.Value) bool { return value.Contains(deleted, v) })
	return g.change(toList(kept), dictOf("deleted", value.NewList(deleted...)))
}

type appendedArgs struct {
	nameArg
	Value value.Value `arg:"value" doc:"the item to add, or a list of several"`
	convertArg
	delimiterArg
}

func appended(g grain, a appendedArgs) (state.Plan, error) {
	if !g.found {
		return state.Plan{}, g.errMissing()
	}
	_, isList := value.Sequence(g.current)
	if !isList && !a.Convert {
		return state.Plan{}, g.errNotList()
	}

	// None is an item like any other here.
	wanted := []value.Value{value.None}
	if !value.IsNone(a.Value) {
		wanted = slices.Clone(value.Items(a.Value))
	}

	items := value.Items(g.current)
	added := slices.DeleteFunc(wanted, func(v value.Value) bool { return value.Contains(items, v) })
	if isList && len(added) == 0 {
		return g.unchanged("already holds the value")
	}
	return g.change(toList(slices.Concat(items, added)), dictOf("added", a.Value))
}
