// Package pkgrepo holds the states that add and remove package repositories.
package pkgrepo

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/pkgrepo"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/state"
)

var stateFunctions = []state.Function{
	{Name: "pkgrepo.managed", Params: "name:str, *, !repo=None, " + pkgrepo.ConfigureParams, Platforms: function.Linux, OldPlan: managed,
		Doc: "Add or change a package repository.\n\nOn apt, name is a line of a sources file, which goes into file; key_url, key_text or keyid with keyserver give its key. " +
			"On dnf and zypper, name is the repository's id, and further arguments such as baseurl and gpgcheck become its settings. On apk, name is its address."},
	{Name: "pkgrepo.absent", Params: "name:str, *, !repo=None, " + pkgrepo.RemoveParams, Platforms: function.Linux, OldPlan: absent,
		Doc: "Remove a package repository.\n\nOn apt, keyid removes that key with it."},
}

func plan(c *state.Call, edit func(pkgrepo.Store, string) (pkgrepo.Edit, error)) (pkgrepo.Edit, error) {
	store, err := pkgrepo.Open(&c.Call, pkgrepo.Options{Saltenv: c.Saltenv(), Complete: true})
	if err != nil {
		return pkgrepo.Edit{}, err
	}
	return edit(store, c.Str("name"))
}

// apply looks again after the edit. It reports the changes if they were made, even though the refresh after them failed.
func apply(c *state.Call, planner func(pkgrepo.Store, string) (pkgrepo.Edit, error), edit pkgrepo.Edit, done state.Report) func() (state.Report, error) {
	return func() (state.Report, error) {
		failure := edit.Apply()

		again, err := plan(c, planner)
		if err == nil && again.Apply != nil {
			err = errors.New("the edit succeeded, but the repository is still not as wanted")
		}
		if failure != nil && err != nil {
			done.Changes = nil
		}
		return done, cmp.Or(failure, err)
	}
}

func managed(c *state.Call) (state.Plan, error) {
	name := c.Str("name")
	edit, err := plan(c, pkgrepo.Store.Configure)
	if err != nil || edit.Apply == nil {
		return state.Unchanged(fmt.Sprintf("Package repo '%s' already configured", name)), err
	}
	changes := value.NewDict().Set("repo", value.Str(name))
	if edit.Before != nil {
		changes = differences(edit.Before, edit.After)
	}
	done := state.Done(fmt.Sprintf("Configured package repo '%s'", name), changes)
	return state.Change(fmt.Sprintf("Package repo '%s' would be configured", name), changes, apply(c, pkgrepo.Store.Configure, edit, done)), nil
}

func differences(before, after *value.Dict) *value.Dict {
	changes := value.NewDict()
	for _, name := range slices.Concat(after.Keys(), before.Keys()) {
		key := value.Text(name)
		repeatsDisabled := key == "enabled" && before.Has("disabled")
		if !value.Equal(before.At(key), after.At(key)) && !repeatsDisabled {
			changes.Set(key, value.NewDict().Set("new", after.At(key)).Set("old", before.At(key)))
		}
	}
	return changes
}

func absent(c *state.Call) (state.Plan, error) {
	name := c.Str("name")
	edit, err := plan(c, pkgrepo.Store.Remove)
	if err != nil || edit.Apply == nil {
		return state.Unchanged(fmt.Sprintf("Package repo %s is absent", name)), err
	}
	changes := value.NewDict().Set("repo", value.Str(name))
	if ids := c.List("keyid"); len(ids) > 0 {
		changes.Set("keyid", ids[0])
	}
	done := state.Done("Removed repo "+name, changes)
	return state.Change(fmt.Sprintf("Package repo '%s' will be removed", name), nil, apply(c, pkgrepo.Store.Remove, edit, done)), nil
}
