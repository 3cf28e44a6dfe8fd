package reg

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/brinemesh/brine/internal/builtin/internal/access"
	"github.com/brinemesh/brine/internal/host/winacl"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/state"
)

var stateFunctions = []state.Function{
	{Name: "reg.present", Plan: state.With(present), Doc: "Keep a value in the registry."},
	{Name: "reg.absent", Plan: state.With(absent), Doc: "Remove a value from the registry."},
	{Name: "reg.key_absent", Plan: state.With(keyAbsent), Doc: "Remove a key with all below it."},
}

type nameArg struct {
	Name string `arg:"name" doc:"the hive and the key, as in HKLM\\SOFTWARE\\Example"`
}

func (a nameArg) key(view viewArg) (Key, error) {
	hive, path, _ := strings.Cut(a.Name, `\`)
	return NewKey(hive, path, view.View32)
}

func (a valueNameArg) shownName() string { return cmp.Or(a.ValueName, defaultName) }

// describeIn starts the changes to the value.
func (a valueNameArg) describeIn(key Key) *value.Dict {
	return value.NewDict().Set("Key", value.Str(key.String())).Set("Entry", value.Str(a.shownName()))
}

func changes(verb string, what *value.Dict) *value.Dict {
	return value.NewDict().Set("reg", value.NewDict().Set(verb, what))
}

type presentArgs struct {
	nameArg
	valueNameArg
	dataArgs
	viewArg
	access.Args
}

func present(_ *state.Call, a presentArgs) (state.Plan, error) {
	key, err := a.key(a.viewArg)
	if err != nil {
		return state.Plan{}, err
	}

	kind := winacl.Key
	if key.View32 {
		kind = winacl.Key32
	}
	wantedAccess, err := a.Wanted(kind, value.None)
	if err != nil {
		return state.Plan{}, err
	}

	plan, err := a.planValue(key)
	if err != nil {
		return state.Plan{}, err
	}
	exists, err := key.Exists()
	if err != nil {
		return state.Plan{}, err
	}
	return access.Add(plan, wantedAccess, key.SecurityName(), exists)
}

func (a presentArgs) planValue(key Key) (state.Plan, error) {
	data, err := NewData(a.Type, a.Data)
	if err != nil {
		return state.Plan{}, err
	}
	had, exists, err := key.Get(a.ValueName)
	if err != nil {
		return state.Plan{}, err
	}

	subject := a.shownName() + " in " + key.String()
	if exists && had.Equal(data) {
		return state.Unchanged(subject + " is already present"), nil
	}

	added := a.describeIn(key).Set("Value", data.Value()).Update(a.describeAccess())
	return state.Change(subject+" is set to be written", changes("Will add", added), func() (state.Report, error) {
		if err := key.Set(a.ValueName, data, false); err != nil {
			return state.Report{}, err
		}
		return state.Done(fmt.Sprintf("Added %s to %s", a.shownName(), key), changes("Added", added)), nil
	}), nil
}

// describeAccess repeats the arguments for access, as Salt's changes do.
func (a presentArgs) describeAccess() *value.Dict {
	orNone := func(set bool, v value.Value) value.Value {
		if !set {
			return value.None
		}
		return v
	}

	perms := value.NewDict().
		Set("Grant", orNone(a.WinPerms.Set, a.WinPerms.Value)).
		Set("Deny", orNone(a.WinDenyPerms.Set, a.WinDenyPerms.Value))
	return value.NewDict().
		Set("Owner", orNone(a.WinOwner.Set, value.Str(a.WinOwner.Value))).
		Set("Perms", perms).
		Set("Inheritance", orNone(a.WinInheritance.Set, value.Bool(a.WinInheritance.Value)))
}

type absentArgs struct {
	nameArg
	valueNameArg
	viewArg
}

func absent(_ *state.Call, a absentArgs) (state.Plan, error) {
	key, err := a.key(a.viewArg)
	if err != nil {
		return state.Plan{}, err
	}

	subject := a.shownName() + " in " + key.String()
	if _, exists, err := key.Get(a.ValueName); !exists {
		return state.Unchanged(subject + " is already absent"), err
	}

	predicted := changes("Will remove", a.describeIn(key))
	return state.Change(subject+" is set to be removed", predicted, func() (state.Report, error) {
		if _, err := key.DeleteValue(a.ValueName); err != nil {
			return state.Report{}, err
		}
		return state.Done("Removed "+subject, changes("Removed", a.describeIn(key))), nil
	}), nil
}

type keyAbsentArgs struct {
	nameArg
	viewArg
}

func keyAbsent(_ *state.Call, a keyAbsentArgs) (state.Plan, error) {
	key, err := a.key(a.viewArg)
	if err != nil {
		return state.Plan{}, err
	}
	if exists, err := key.Exists(); !exists {
		return state.Unchanged(key.String() + " is already absent"), err
	}
	if err := key.CheckDeletable(); err != nil {
		return state.Plan{}, err
	}

	removed := changes("Removed", value.NewDict().Set("Key", value.Str(key.String())))
	return state.Change(key.String()+" is set to be removed", removed, func() (state.Report, error) {
		if _, failures := key.DeleteTree(); failures != nil {
			return state.Report{}, errors.Join(failures...)
		}
		return state.Done("Removed "+key.String(), removed), nil
	}), nil
}
