// Package access adds Salt's win_ arguments, for owners and access lists, to a state's plan.
package access

import (
	"runtime"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/winacl"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/state"
)

// Args is the arguments. They act only on Windows, as in Salt.
type Args struct {
	WinOwner       function.Opt[string]      `arg:"win_owner=None" doc:"on Windows, the owner"`
	WinPerms       function.Opt[*value.Dict] `arg:"win_perms=None" doc:"on Windows, the rights to grant, by account"`
	WinDenyPerms   function.Opt[*value.Dict] `arg:"win_deny_perms=None" doc:"on Windows, the rights to deny, by account"`
	WinInheritance function.Opt[bool]        `arg:"win_inheritance=True" doc:"on Windows, inherit the parent's rights"`
	WinPermsReset  function.Opt[bool]        `arg:"win_perms_reset=False" doc:"on Windows, remove the rights that are not listed"`
}

// Wanted returns what the arguments ask for. That is nil if none is given, and on other systems than Windows.
// user, which may be None, stands in for win_owner.
func (a Args) Wanted(kind winacl.Kind, user value.Value) (*winacl.Wanted, error) {
	if runtime.GOOS != "windows" {
		return nil, nil
	}

	owner := a.WinOwner.Value
	if owner == "" && !value.IsNone(user) {
		owner = value.Text(user)
	}

	asksForList := a.WinPerms.Set || a.WinDenyPerms.Set || asked(a.WinInheritance) || asked(a.WinPermsReset)
	if owner == "" && !asksForList {
		return nil, nil
	}

	return winacl.Parse(kind, winacl.Arguments{
		Owner: owner, Grant: a.WinPerms.Value, Deny: a.WinDenyPerms.Value,
		Inherit: a.WinInheritance.Or(true), Reset: a.WinPermsReset.Value,
	})
}

// asked reports whether the caller passed True or False.
func asked(flag function.Opt[bool]) bool { return flag.Given && flag.Set }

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

	// The access may be all that differs.
	if plan.Apply == nil {
		plan = state.Change("The access to "+object+" is set to be changed", nil, func() (state.Report, error) {
			return state.Done("The access to "+object+" was changed", nil), nil
		})
	}
	return state.Change(plan.Comment, plan.Changes.Copy().Update(changes), func() (state.Report, error) {
		report, err := plan.Apply()
		if err != nil {
			return report, err
		}
		if err := wanted.Apply(object); err != nil {
			return report, err
		}

		report.Changes = report.Changes.Copy().Update(changes)
		return report, nil
	}), nil
}
