// Package group describes and changes the system's groups.
package group

import (
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/accounts"
	"github.com/brinemesh/brine/internal/host/passwd"
	"github.com/brinemesh/brine/internal/lang/value"
)

var readable = []string{"linux", "freebsd"}

var functions = []function.Function{
	{Name: "group.info", Params: "name:str, root:str=None", Platforms: readable, ReadOnly: true, OldRun: info, Doc: "Describe a group, or return an empty dictionary."},
	{Name: "group.getent", Params: "~refresh:bool=False(nothing is cached), root:str=None", Platforms: readable, ReadOnly: true, OldRun: getent, Doc: "Describe every group."},
	{Name: "group.add", Params: "name:str, gid:str=None, system:bool=False, root:str=None, non_unique:bool=False", Platforms: function.Linux, OldRun: add, Doc: "Add a group."},
	{Name: "group.delete", Params: "name:str, root:str=None", Platforms: function.Linux, OldRun: remove, Doc: "Remove a group."},
	{Name: "group.chgid", Params: "name:str, gid:str, root:str=None, non_unique:bool=False", Platforms: function.Linux, OldRun: setGID, Doc: "Change a group's number. Files keep the old one."},
	{Name: "group.adduser", Params: "name:str, username:str, root:str=None", Platforms: function.Linux, OldRun: addUser, Doc: "Add a user to a group."},
	{Name: "group.deluser", Params: "name:str, username:str, root:str=None", Platforms: function.Linux, OldRun: removeUser, Doc: "Take a user out of a group."},
	{Name: "group.members", Params: "name:str, members_list:list, root:str=None", Platforms: function.Linux, OldRun: setMembers, Doc: "Replace a group's members with a list, or with names between commas."},
}

func info(c *function.Call) (value.Value, error) {
	group, err := accounts.Of(c).Group(c.Str("name"))
	return group.Describe(), err
}

func getent(c *function.Call) (value.Value, error) {
	groups, err := accounts.Of(c).Groups()
	described := value.NewList()
	for _, group := range groups {
		described.Append(group.Describe())
	}
	return described, err
}

func add(c *function.Call) (value.Value, error) {
	return accounts.Answer(c, accounts.Of(c).AddGroup(c.Str("name"), c.Str("gid"), c.Bool("system"), c.Bool("non_unique")))
}

func remove(c *function.Call) (value.Value, error) {
	return accounts.Answer(c, accounts.Of(c).DeleteGroup(c.Str("name")))
}

func setGID(c *function.Call) (value.Value, error) {
	group, err := accounts.Of(c).ExistingGroup(c.Str("name"))
	if err != nil {
		return accounts.SoftAnswer(c, err)
	}
	return accounts.Answer(c, accounts.Of(c).SetGID(group, c.Str("gid"), c.Bool("non_unique")))
}

func addUser(c *function.Call) (value.Value, error) {
	return accounts.Answer(c, accounts.Of(c).Join(c.Str("username"), []string{c.Str("name")}, nil))
}

func removeUser(c *function.Call) (value.Value, error) {
	system := accounts.Of(c)
	group, err := system.Group(c.Str("name"))
	if group == nil { // nobody is in it
		return accounts.Answer(c, err)
	}
	spelt, err := system.Spell(passwd.Users, []string{c.Str("username")})
	if err != nil {
		return value.None, err
	}

	for _, user := range append(spelt, c.Str("username")) {
		if err := system.Join(user, nil, []string{group.Name}); err != nil {
			return accounts.Answer(c, err)
		}
	}
	return value.True, nil
}

func setMembers(c *function.Call) (value.Value, error) {
	return accounts.Answer(c, accounts.Of(c).SetMembers(c.Str("name"), accounts.SplitNames(c.Strings("members_list"))))
}
