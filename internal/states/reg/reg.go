// Package reg holds the states for the Windows registry.
package reg

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/brinemesh/brine/internal/modules/reg"
	"github.com/brinemesh/brine/internal/state"
	"github.com/brinemesh/brine/internal/states/access"
	"github.com/brinemesh/brine/internal/systool"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/internal/winacl"
)

const viewParam = "use_32bit_registry:bool=False"

// Functions lists the reg states.
var Functions = []state.Function{
	{Name: "reg.present", Params: "name:str, vname:str=None, vdata=None, vtype:str='REG_SZ', " + viewParam + ", " + access.Params, Platforms: systool.Windows, Plan: onKey(present),
		Doc: "Keep a value in the registry.\n\nname is the hive and the key, as in HKLM\\SOFTWARE\\Example. Without vname, it is the key's default value."},
	{Name: "reg.absent", Params: "name:str, vname:str=None, " + viewParam, Platforms: systool.Windows, Plan: onKey(absent), Doc: "Remove a value from the registry."},
	{Name: "reg.key_absent", Params: "name:str, " + viewParam, Platforms: systool.Windows, Plan: onKey(keyAbsent), Doc: "Remove a key with all below it."},
}

func onKey(plan func(*state.Call, reg.Key) (state.Plan, error)) state.Planner {
	return func(c *state.Call) (state.Plan, error) {
		hive, path, _ := strings.Cut(c.Str("name"), `\`)
		key, err := reg.NewKey(hive, path, c.Bool("use_32bit_registry"))
		if err != nil {
			return state.Plan{}, err
		}
		return plan(c, key)
	}
}

func entryName(c *state.Call) string { return cmp.Or(c.Str("vname"), reg.DefaultName) }

func describe(c *state.Call, key reg.Key) *value.Dict {
	return value.NewDict().Set("Key", value.Str(key.String())).Set("Entry", value.Str(entryName(c)))
}

func changes(verb string, what *value.Dict) *value.Dict {
	return value.NewDict().Set("reg", value.NewDict().Set(verb, what))
}

func present(c *state.Call, key reg.Key) (state.Plan, error) {
	kind := winacl.Key
	if key.View32 {
		kind = winacl.Key32
	}
	wanted, accessErr := access.Of(c, kind)
	data, dataErr := reg.NewData(c.Str("vtype"), c.Value("vdata"))
	keyExists, keyErr := key.Exists()
	had, exists, err := key.Get(c.Str("vname"))
	if err = cmp.Or(accessErr, dataErr, keyErr, err); err != nil {
		return state.Plan{}, err
	}
	subject := entryName(c) + " in " + key.String()
	plan := state.Unchanged(subject + " is already present")
	if !exists || !had.Equal(data) {
		added := describe(c, key).Set("Value", data.Value()).Set("Owner", c.Value("win_owner")).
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

func absent(c *state.Call, key reg.Key) (state.Plan, error) {
	subject := entryName(c) + " in " + key.String()
	if _, exists, err := key.Get(c.Str("vname")); !exists {
		return state.Unchanged(subject + " is already absent"), err
	}
	return state.Change(subject+" is set to be removed", changes("Will remove", describe(c, key)), func() (state.Report, error) {
		if _, err := key.DeleteValue(c.Str("vname")); err != nil {
			return state.Report{}, err
		}
		return state.Done("Removed "+subject, changes("Removed", describe(c, key))), nil
	}), nil
}

func keyAbsent(_ *state.Call, key reg.Key) (state.Plan, error) {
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
