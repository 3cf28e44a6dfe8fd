package group

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/accounts"
	"github.com/brinemesh/brine/internal/host/passwd"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/state"
)

var stateFunctions = []state.Function{
	{Name: "group.present", Params: "name:str, gid:str=None, system:bool=False, addusers:list=None, delusers:list=None, members:list=None, non_unique:bool=False", Platforms: function.Linux, OldPlan: present,
		Doc: "Make sure that a group exists.\n\nmembers is its whole list of users. addusers and delusers edit the list instead."},
	{Name: "group.absent", Params: "name:str", Platforms: function.Linux, OldPlan: absent, Doc: "Make sure that a group does not exist."},
}

func present(c *state.Call) (state.Plan, error) {
	system, name := accounts.Of(&c.Call), c.Str("name")
	existing, err := system.Group(name)
	if err = cmp.Or(accounts.CheckName(name), err); err != nil {
		return state.Plan{}, err
	}
	group := cmp.Or(existing, &accounts.Group{Name: name, GID: -1})
	gid, badGID := newGID(c, group)
	join, leave, err := memberChanges(c, group)
	if err = cmp.Or(badGID, err); err != nil {
		return state.Plan{}, err
	}
	if existing == nil {
		return state.Change("Group "+name+" set to be added", nil, func() (state.Report, error) {
			if err := system.AddGroup(name, gid, c.Bool("system"), c.Bool("non_unique")); err != nil {
				return state.Report{}, err
			}
			_, failure := editMembers(system, name, join, nil)
			added, err := system.ExistingGroup(name)
			if err == nil && gid != "" && gid != strconv.Itoa(added.GID) {
				err = fmt.Errorf("group %s was given the gid %d, and not %s", name, added.GID, gid)
			}
			return state.Done("New group "+name+" created", added.Describe()), cmp.Or(failure, err)
		}), nil
	}
	pending := ""
	if gid != "" {
		pending += "gid: " + gid + "\n"
	}
	if len(join) > 0 {
		pending += "addusers: " + value.Repr(value.StrList(join)) + "\n"
	}
	if len(leave) > 0 {
		pending += "delusers: " + value.Repr(value.StrList(leave)) + "\n"
	}
	if pending == "" {
		return state.Unchanged("Group " + name + " is present and up to date"), nil
	}
	return state.Change("The following group attributes are set to be changed:\n"+pending, nil, func() (state.Report, error) {
		if gid != "" {
			if err := system.SetGID(group, gid, c.Bool("non_unique")); err != nil {
				return state.Report{}, err
			}
		}
		if left, err := editMembers(system, name, join, leave); err != nil {
			return state.Report{Changes: value.NewDict().Set("Failed", left)}, err
		}
		return state.Done("The following group attributes were changed:\n"+pending, value.NewDict().Set("Final", value.Str("All changes applied successfully"))), nil
	}), nil
}

// newGID returns the number that the group must be given, or "".
func newGID(c *state.Call, group *accounts.Group) (string, error) {
	if c.Str("gid") == "" {
		return "", nil
	}
	id, err := strconv.ParseUint(c.Str("gid"), 10, 32)
	if err != nil {
		return "", function.BadArgument("gid must be a whole number, and not negative")
	} else if int(id) == group.GID {
		return "", nil
	}
	gid := strconv.FormatUint(id, 10)
	holder, err := accounts.Of(&c.Call).FindGroup(gid)
	if holder != nil && !c.Bool("non_unique") && !c.Test {
		err = fmt.Errorf("gid %s is already taken by group %s", gid, holder.Name)
	}
	return gid, err
}

func memberChanges(c *state.Call, group *accounts.Group) (join, leave []string, err error) {
	if c.Has("members") && (c.Has("addusers") || c.Has("delusers")) {
		return nil, nil, function.BadArgument("members cannot be used with addusers or delusers")
	}

	// A directory may spell a name otherwise, and only its spelling makes a member.
	system := accounts.Of(&c.Call)
	wanted, err := system.Spell(passwd.Users, accounts.SplitNames(append(c.Strings("members"), c.Strings("addusers")...)))
	if err != nil {
		return nil, nil, err
	}
	named := accounts.SplitNames(c.Strings("delusers"))
	spelt, err := system.Spell(passwd.Users, named)
	if err != nil {
		return nil, nil, err
	}
	unwanted := slices.Concat(spelt, accounts.Without(named, spelt...))
	if c.Has("members") {
		unwanted = accounts.Without(group.Members, wanted...)
	}

	for _, user := range unwanted {
		if slices.Contains(wanted, user) {
			return nil, nil, fmt.Errorf("%s is in both addusers and delusers", user)
		} else if slices.Contains(group.Members, user) {
			leave = append(leave, user)
		}
	}
	return accounts.Without(wanted, group.Members...), leave, nil
}

// editMembers makes every change that it can, so that one unknown user keeps nobody else in or out. It returns the others.
func editMembers(system accounts.System, group string, join, leave []string) (failed *value.Dict, failure error) {
	failed = value.NewDict()
	each := func(key string, users, join, leave []string) {
		var left []string
		for _, user := range users {
			if err := system.Join(user, join, leave); err != nil {
				left, failure = append(left, user), cmp.Or(failure, err)
				failed.Set(key, value.StrList(left))
			}
		}
	}
	each("addusers", join, []string{group}, nil)
	each("delusers", leave, nil, []string{group})
	return failed, failure
}

func absent(c *state.Call) (state.Plan, error) {
	system, name := accounts.Of(&c.Call), c.Str("name")
	if group, err := system.Group(name); group == nil {
		return state.Unchanged("Group " + name + " is not present"), err
	}
	return state.Change("Group "+name+" is set for removal", nil, func() (state.Report, error) {
		if err := system.DeleteGroup(name); err != nil {
			return state.Report{}, err
		}
		return state.Done("Removed group "+name, value.NewDict().Set(name, value.Str(""))), nil
	}), nil
}
