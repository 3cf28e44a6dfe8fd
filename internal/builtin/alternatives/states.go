package alternatives

import (
	"errors"
	"fmt"

	"github.com/brinemesh/brine/internal/lang/record"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/state"
)

var states = []state.Function{
	{
		Name: "alternatives.install", Plan: state.With(planInstall),
		Doc: "Add an alternative to a group, or change its priority.",
	},
	{Name: "alternatives.remove", Plan: state.With(planRemove), Doc: "Take an alternative out of a group."},
	{Name: "alternatives.set", Plan: state.With(planSet), Doc: "Choose one of a group's alternatives by hand."},
	{
		Name: "alternatives.auto", Plan: state.With(planAuto),
		Doc: "Let the priorities choose among a group's alternatives.",
	},
}

var errNotAsWanted = errors.New("the tool reported success, but the alternative is not as wanted")

func comment(g group, path, status string) string {
	return fmt.Sprintf("Alternative %s for %s %s", path, g, status)
}

// confirm looks again after a change.
func confirm(isDone func() (bool, error)) error {
	done, err := isDone()
	if err == nil && !done {
		return errNotAsWanted
	}
	return err
}

// choiceChanges reports the alternative that is in use after a change.
func choiceChanges(g group) *value.Dict { return value.NewDict().Set("path", value.Str(g.current())) }

func planInstall(c *state.Call, a installArgs) (state.Plan, error) {
	if err := a.check(); err != nil {
		return state.Plan{}, err
	}

	isDone := func() (bool, error) {
		priority, registered, err := a.Group.priority(c.Ctx, a.Path)
		return registered && priority == a.Priority, err
	}
	if done, err := isDone(); done || err != nil {
		return state.Unchanged(comment(a.Group, a.Path, "is already registered")), err
	}

	return state.Change(comment(a.Group, a.Path, "will be registered"), nil, func() (state.Report, error) {
		if _, err := install(c.Ctx, a); err != nil {
			return state.Report{}, err
		}

		changes := record.Of("name link path", record.Text, string(a.Group), a.Link, a.Path)
		changes.Set("priority", value.Int(a.Priority))
		return state.Done(comment(a.Group, a.Path, "was registered"), changes), confirm(isDone)
	}), nil
}

func planRemove(c *state.Call, a pathArgs) (state.Plan, error) {
	if err := a.check(); err != nil {
		return state.Plan{}, err
	}

	isDone := func() (bool, error) {
		_, registered, err := a.Group.priority(c.Ctx, a.Path)
		return !registered, err
	}
	if done, err := isDone(); done || err != nil {
		return state.Unchanged(comment(a.Group, a.Path, "is not registered")), err
	}

	return state.Change(comment(a.Group, a.Path, "will be removed"), nil, func() (state.Report, error) {
		if _, err := remove(c.Ctx, a); err != nil {
			return state.Report{}, err
		}
		return state.Done(comment(a.Group, a.Path, "was removed"), choiceChanges(a.Group)), confirm(isDone)
	}), nil
}

func planSet(c *state.Call, a pathArgs) (state.Plan, error) {
	if err := a.check(); err != nil {
		return state.Plan{}, err
	}
	_, registered, err := a.Group.priority(c.Ctx, a.Path)
	if err != nil {
		return state.Plan{}, err
	}

	if a.Group.current() == a.Path {
		return state.Unchanged(comment(a.Group, a.Path, "is already chosen")), nil
	}
	if !registered && !c.Test { // in a test, an earlier state may yet register it
		return state.Plan{}, fmt.Errorf("%s is not an alternative for %s", a.Path, a.Group)
	}

	return state.Change(comment(a.Group, a.Path, "will be chosen"), nil, func() (state.Report, error) {
		if _, err := set(c.Ctx, a); err != nil {
			return state.Report{}, err
		}

		report := state.Done(comment(a.Group, a.Path, "was chosen"), choiceChanges(a.Group))
		if a.Group.current() != a.Path {
			return report, errNotAsWanted
		}
		return report, nil
	}), nil
}

func planAuto(c *state.Call, a groupArgs) (state.Plan, error) {
	if err := a.check(); err != nil {
		return state.Plan{}, err
	}
	if a.Group.isAuto() {
		return state.Unchanged(fmt.Sprintf("%s already in auto mode", a.Group)), nil
	}

	return state.Change(fmt.Sprintf("%s will be put in auto mode", a.Group), nil, func() (state.Report, error) {
		output, err := auto(c.Ctx, a)
		if err != nil {
			return state.Report{}, err
		}
		if !a.Group.isAuto() {
			return state.Report{}, fmt.Errorf("the tool reported success, but %s is not in auto mode", a.Group)
		}
		return state.Done(fmt.Sprintf("%s was put in auto mode", a.Group), value.NewDict().Set("result", output)), nil
	}), nil
}
