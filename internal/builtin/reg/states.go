package reg

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/brinemesh/brine/internal/builtin/internal/access"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/winacl"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/state"
)

const viewParamState = "use_32bit_registry:bool=False"

var stateFunctions = []state.Function{
	{Name: "reg.present", Params: "name:str, vname:str=None, vdata=None, vtype:str='REG_SZ', " + viewParamState + ", " + access.Params, Platforms: function.Windows, OldPlan: onKeyState(present),
		Doc: "Keep a value in the registry.\n\nname is the hive and the key, as in HKLM\\SOFTWARE\\Example. Without vname, it is the key's default value."},
	{Name: "reg.absent", Params: "name:str, vname:str=None, " + viewParamState, Platforms: function.Windows, OldPlan: onKeyState(absent), Doc: "Remove a value from the registry."},
	{Name: "reg.key_absent", Params: "name:str, " + viewParamState, Platforms: function.Windows, OldPlan: onKeyState(keyAbsent), Doc: "Remove a key with all below it."},
}

func onKeyState(plan func(*state.Call, Key) (state.Plan, error)) state.OldPlanner {
	return func(c *state.Call) (state.Plan, error) {
		hive, path, _ := strings.Cut(c.Str("name"), `\`)
		key, err := NewKey(hive, path, c.Bool("use_32bit_registry"))
		if err != nil {
			return state.Plan{}, err
		}
		return plan(c, key)
	}
}

func entryName(c *state.Call) string { return cmp.Or(c.Str("vname"), DefaultName) }

func describeState(c *state.Call, key Key) *value.Dict {
	return value.NewDict().Set("Key", value.Str(key.String())).Set("Entry", value.Str(entryName(c)))
}

func changes(verb string, what *value.Dict) *value.Dict {
	return value.NewDict().Set("reg", value.NewDict().Set(verb, what))
}

func present(c *state.Call, key Key) (state.Plan, error) {
	kind := winacl.Key
	if key.View32 {
		kind = winacl.Key32
	}
	wanted, accessErr := access.Of(c, kind)
	data, dataErr := NewData(c.Str("vtype"), c.Value("vdata"))
	keyExists, keyErr := key.Exists()
	had, exists, err := key.Get(c.Str("vname"))
	if err = cmp.Or(accessErr, dataErr, keyErr, err); err != nil {
		return state.Plan{}, err
	}
	subject := entryName(c) + " in " + key.String()
	plan := state.Unchanged(subject + " is already present")
	if !exists || !had.Equal(data) {
		added := describeState(c, key).Set("Value", data.Value()).Set("Owner", c.Value("win_owner")).
			Set("Perms", value.NewDict().Set("Grant", c.Value("win_perms")).Set("Deny", c.Value("win_deny_perms"))).Set("Inheritance", c.Value("win_inheritance"))
		plan = state.Change(subject+" is set to be written", changes("Will add", added), func() (state.Report, error) {
			if err := key.Set(c.Str("vname"), data, false); err != nil {
				return state.Report{}, err
			}
			return state.Done(fmt.Sprintf("Added %s to %s", entryName(c), key), changes("Added", added)), nil
		})
	}
	return access.Add(plan, wanted, key.SecurityName(), keyExists)
}

func absent(c *state.Call, key Key) (state.Plan, error) {
	subject := entryName(c) + " in " + key.String()
	if _, exists, err := key.Get(c.Str("vname")); !exists {
		return state.Unchanged(subject + " is already absent"), err
	}
	return state.Change(subject+" is set to be removed", changes("Will remove", describeState(c, key)), func() (state.Report, error) {
		if _, err := key.DeleteValue(c.Str("vname")); err != nil {
			return state.Report{}, err
		}
		return state.Done("Removed "+subject, changes("Removed", describeState(c, key))), nil
	}), nil
}

func keyAbsent(_ *state.Call, key Key) (state.Plan, error) {
	if exists, err := key.Exists(); !exists {
		return state.Unchanged(key.String() + " is already absent"), err
	}
	removed := changes("Removed", value.NewDict().Set("Key", value.Str(key.String())))
	return state.Change(key.String()+" is set to be removed", removed, func() (state.Report, error) {
		if _, failures := key.DeleteTree(); failures != nil {
			return state.Report{}, errors.Join(failures...)
		}
		return state.Done("Removed "+key.String(), removed), nil
	}), key.CheckDeletable()
}
