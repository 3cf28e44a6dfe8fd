package alternatives

import (
	"errors"
	"fmt"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/state"
)

var stateFunctions = []state.Function{
	{Name: "alternatives.install", Params: "name:str, link:str, path:str, priority:int", Platforms: function.Linux, OldPlan: withPathState(installState),
		Doc: "Add an alternative to a group, or change its priority."},
	{Name: "alternatives.remove", Params: "name:str, path:str", Platforms: function.Linux, OldPlan: withPathState(remove), Doc: "Take an alternative out of a group."},
	{Name: "alternatives.set", Params: "name:str, path:str", Platforms: function.Linux, OldPlan: withPathState(set), Doc: "Choose one of a group's alternatives by hand."},
	{Name: "alternatives.auto", Params: "name:str", Platforms: function.Linux, OldPlan: autoState, Doc: "Let the priorities choose among a group's alternatives."},
}

// alternative is the one that a state names.
type alternative struct {
	*state.Call
	group      Group
	path       string
	registered bool
	priority   int
}

func withPathState(plan func(alternative) (state.Plan, error)) state.OldPlanner {
	return func(c *state.Call) (_ state.Plan, err error) {
		a := alternative{Call: c, path: c.Str("path")}
		if a.group, err = GroupOf(&c.Call); err == nil {
			a.priority, a.registered, err = a.group.Priority(c.Ctx, a.path)
		}
		if err != nil {
			return state.Plan{}, err
		}
		return plan(a)
	}
}

func (a alternative) comment(status string) string {
	return fmt.Sprintf("Alternative %s for %s %s", a.path, a.group, status)
}

// confirm looks again after a change.
func (a alternative) confirm(isDone func(alternative) bool) (err error) {
	a.priority, a.registered, err = a.group.Priority(a.Ctx, a.path)
	if err == nil && !isDone(a) {
		err = errors.New("the tool reported success, but the alternative is not as wanted")
	}
	return err
}

func installState(a alternative) (state.Plan, error) {
	isInstalled := func(a alternative) bool { return a.registered && a.priority == a.Int("priority") }
	if isInstalled(a) {
		return state.Unchanged(a.comment("is already registered")), nil
	}
	return state.Change(a.comment("will be registered"), nil, func() (state.Report, error) {
		arguments := value.NewDict()
		for _, name := range []string{"name", "link", "path", "priority"} {
			arguments.Set(name, a.Value(name))
		}
		if _, err := a.Invoke("alternatives.install", nil, arguments); err != nil {
			return state.Report{}, err
		}
		return state.Done(a.comment("was registered"), arguments), a.confirm(isInstalled)
	}), nil
}

// change plans a call of a function, and reports the alternative that is in use after it.
func (a alternative) change(function, outcome string, isDone func(alternative) bool) state.Plan {
	return state.Change(a.comment("will be "+outcome), nil, func() (state.Report, error) {
		if _, err := a.Invoke(function, []value.Value{a.Value("name"), a.Value("path")}, nil); err != nil {
			return state.Report{}, err
		}
		return state.Done(a.comment("was "+outcome), value.NewDict().Set("path", value.Str(a.group.Current()))), a.confirm(isDone)
	})
}

func remove(a alternative) (state.Plan, error) {
	if !a.registered {
		return state.Unchanged(a.comment("is not registered")), nil
	}
	return a.change("alternatives.remove", "removed", func(a alternative) bool { return !a.registered }), nil
}

func set(a alternative) (state.Plan, error) {
	if a.group.Current() == a.path {
		return state.Unchanged(a.comment("is already chosen")), nil
	} else if !a.registered && !a.Test { // an earlier state may register it
		return state.Plan{}, fmt.Errorf("%s is not an alternative for %s", a.path, a.group)
	}
	return a.change("alternatives.set", "chosen", func(a alternative) bool { return a.group.Current() == a.path }), nil
}

func autoState(c *state.Call) (state.Plan, error) {
	group, err := GroupOf(&c.Call)
	if err != nil {
		return state.Plan{}, err
	}
	if mode, _ := group.Record(); mode == "auto" {
		return state.Unchanged(fmt.Sprintf("%s already in auto mode", group)), nil
	}
	return state.Change(fmt.Sprintf("%s will be put in auto mode", group), nil, func() (state.Report, error) {
		output, err := c.Invoke("alternatives.auto", []value.Value{c.Value("name")}, nil)
		if err != nil {
			return state.Report{}, err
		}
		if mode, _ := group.Record(); mode != "auto" {
			return state.Report{}, fmt.Errorf("the tool reported success, but %s is not in auto mode", group)
		}
		return state.Done(fmt.Sprintf("%s was put in auto mode", group), value.NewDict().Set("result", output)), nil
	}), nil
}
