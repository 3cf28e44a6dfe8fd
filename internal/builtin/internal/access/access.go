// Package access adds Salt's win_ arguments, for owners and access lists, to a state's plan.
package access

import (
	"runtime"
	"slices"

	"github.com/brinemesh/brine/internal/host/winacl"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/state"
)

// Params declares the arguments.
const Params = "win_owner:str=None, win_perms:dict=None, win_deny_perms:dict=None, win_inheritance:bool=True, win_perms_reset:bool=False"

// Of returns what a call asks for. That is nil on other systems, where Salt ignores
// the arguments too, and if it gives none. user stands in for win_owner.
func Of(c *state.Call, kind winacl.Kind) (*winacl.Wanted, error) {
	if runtime.GOOS != "windows" {
		return nil, nil
	}
	owner := c.Str("win_owner")
	if owner == "" && c.Declares("user") && c.Has("user") {
		owner = value.Text(c.Value("user"))
	} else if owner == "" && value.Truth(c.Extra.At("owner")) {
		owner = value.Text(c.Extra.At("owner"))
	}
	given := func(name string) bool { return c.Given(name) && c.Has(name) }
	if owner == "" && !slices.ContainsFunc([]string{"win_perms", "win_deny_perms", "win_inheritance", "win_perms_reset"}, given) {
		return nil, nil
	}
	return winacl.Parse(kind, winacl.Arguments{
		Owner: owner, Grant: c.Dict("win_perms"), Deny: c.Dict("win_deny_perms"),
		Inherit: c.Bool("win_inheritance") || !c.Has("win_inheritance"), Reset: c.Bool("win_perms_reset"),
	})
}

// Add returns a plan that also gives an object the wanted access, which may be nil.
func Add(plan state.Plan, wanted *winacl.Wanted, object string, exists bool) (state.Plan, error) {
	if wanted == nil || !exists && plan.Apply == nil {
		return plan, nil
	}
	present := ""
	if exists {
		present = object
	}
	changes, err := wanted.Changes(present)
	if err != nil || changes.Len() == 0 {
		return plan, err
	}
	if plan.Apply == nil {
		plan = state.Change("The access to "+object+" is set to be changed", nil, func() (state.Report, error) {
			return state.Done("The access to "+object+" was changed", nil), nil
		})
	}
	return state.Change(plan.Comment, plan.Changes.Copy().Update(changes), func() (state.Report, error) {
		report, err := plan.Apply()
		if err == nil {
			err = wanted.Apply(object)
		}
		if err == nil {
			report.Changes = report.Changes.Copy().Update(changes)
		}
		return report, err
	}), nil
}
