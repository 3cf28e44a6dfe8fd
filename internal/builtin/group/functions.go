package group

import (
	"github.com/brinemesh/brine/internal/builtin/internal/account"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/accounts"
	"github.com/brinemesh/brine/internal/host/passwd"
	"github.com/brinemesh/brine/internal/lang/value"
)

var functions = []function.Function{
	{
		Name: "group.info", Run: function.With(info), Platforms: account.Readable, ReadOnly: true,
		Doc: "Describe a group, or return an empty dictionary.",
	},
	{
		Name: "group.getent", Run: function.With(getent), Platforms: account.Readable, ReadOnly: true,
		Doc: "Describe every group.",
	},
	{Name: "group.add", Run: function.With(add), Doc: "Add a group."},
	{Name: "group.delete", Run: function.With(remove), Doc: "Remove a group."},
	{Name: "group.chgid", Run: function.With(setGID), Doc: "Change a group's number. Files keep the old one."},
	{Name: "group.adduser", Run: function.With(addUser), Doc: "Add a user to a group."},
	{Name: "group.deluser", Run: function.With(removeUser), Doc: "Take a user out of a group."},
	{Name: "group.members", Run: function.With(setMembers), Doc: "Replace a group's members."},
}

// describe returns what group.info does, which is empty for nil.
func describe(group *accounts.Group) *value.Dict {
	if group == nil {
		return value.NewDict()
	}
	return value.NewDict().
		Set("name", value.Str(group.Name)).
		Set("passwd", value.Str(group.Password)).
		Set("gid", value.Int(group.GID)).
		Set("members", value.StrList(group.Members))
}

type nameArgs struct {
	Name string `arg:"name" doc:"the group"`
}

type groupArgs struct {
	nameArgs
	account.RootArg
}

func info(c *function.Call, args groupArgs) (value.Value, error) {
	group, err := args.System(c).Group(args.Name)
	return describe(group), err
}

func getent(c *function.Call, args account.ListArgs) (value.Value, error) {
	groups, err := args.System(c).Groups()
	if err != nil {
		return value.None, err
	}

	described := value.NewList()
	for _, group := range groups {
		described.Append(describe(group))
	}
	return described, nil
}

type addArgs struct {
	nameArgs
	GID      string `arg:"gid=None" doc:"its number, in place of the next free one"`
	IsSystem bool   `arg:"system=False" doc:"choose the number from the range for system groups"`
	account.RootArg
	NonUnique bool `arg:"non_unique=False" doc:"allow a gid that another group has"`
}

func add(c *function.Call, args addArgs) (value.Value, error) {
	group := accounts.NewGroup{Name: args.Name, GID: args.GID, System: args.IsSystem, NonUnique: args.NonUnique}
	return account.Answer(c, args.System(c).AddGroup(group))
}

func remove(c *function.Call, args groupArgs) (value.Value, error) {
	return account.Answer(c, args.System(c).DeleteGroup(args.Name))
}

type gidArgs struct {
	nameArgs
	GID string `arg:"gid" doc:"its new number"`
	account.RootArg
	NonUnique bool `arg:"non_unique=False" doc:"allow a gid that another group has"`
}

func setGID(c *function.Call, args gidArgs) (value.Value, error) {
	system := args.System(c)
	group, err := system.ExistingGroup(args.Name)
	if err != nil {
		return account.SoftAnswer(c, err)
	}
	return account.Answer(c, system.SetGID(group, args.GID, args.NonUnique))
}

type memberArgs struct {
	nameArgs
	Username string `arg:"username" doc:"the user"`
	account.RootArg
}

func addUser(c *function.Call, args memberArgs) (value.Value, error) {
	return account.Answer(c, args.System(c).ChangeGroups(args.Username, []string{args.Name}, nil))
}

func removeUser(c *function.Call, args memberArgs) (value.Value, error) {
	system := args.System(c)
	group, err := system.Group(args.Name)
	if err != nil {
		return value.None, err
	}
	if group == nil {
		return value.True, nil // nobody is in it
	}

	// The group may list the user as the directory spells the name, or as the caller does.
	spellings, err := system.Canonical(passwd.Users, []string{args.Username})
	if err != nil {
		return value.None, err
	}
	for _, user := range append(spellings, args.Username) {
		if err := system.ChangeGroups(user, nil, []string{group.Name}); err != nil {
			return account.Answer(c, err)
		}
	}
	return value.True, nil
}

type membersArgs struct {
	nameArgs
	Members []string `arg:"members_list" doc:"all its users, as a list or between commas"`
	account.RootArg
}

func setMembers(c *function.Call, args membersArgs) (value.Value, error) {
	return account.Answer(c, args.System(c).SetMembers(args.Name, account.Names(args.Members)))
}
