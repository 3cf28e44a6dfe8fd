// Package user describes and changes the system's users.
package user

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/accounts"
	"github.com/brinemesh/brine/internal/host/passwd"
	"github.com/brinemesh/brine/internal/lang/value"
)

var readable = []string{"linux", "freebsd"}

var functions = []function.Function{
	{Name: "user.info", Params: "name:str, root:str=None", Platforms: readable, ReadOnly: true, OldRun: info, Doc: "Describe a user, or return an empty dictionary."},
	{Name: "user.getent", Params: "~refresh:bool=False(nothing is cached), root:str=None", Platforms: readable, ReadOnly: true, OldRun: getent, Doc: "Describe every user."},
	{Name: "user.list_users", Params: "root:str=None", Platforms: readable, ReadOnly: true, OldRun: listUsers, Doc: "List the names of all users."},
	{Name: "user.list_groups", Params: "name:str", Platforms: readable, ReadOnly: true, OldRun: listGroups, Doc: "List a user's groups, the primary one included."},
	{Name: "user.primary_group", Params: "name:str", Platforms: readable, ReadOnly: true, OldRun: primaryGroup, Doc: "Return the name of a user's primary group."},
	{Name: "user.add", Platforms: function.Linux, OldRun: add, Doc: "Add a user.\n\ngid is a group's name or number. usergroup asks for, or against, a primary group with the user's name.",
		Params: "name:str, uid:str=None, gid:str=None, groups:list=None, home:str=None, shell:str=None, unique:bool=True, system:bool=False, fullname:str='', roomnumber:str='', " +
			"workphone:str='', homephone:str='', other:str='', createhome:bool=True, !loginclass=None, nologinit:bool=False, root:str=None, usergroup:bool=None"},
	{Name: "user.delete", Params: "name:str, remove:bool=False, force:bool=False, root:str=None", Platforms: function.Linux, OldRun: remove,
		Doc: "Remove a user.\n\nremove deletes the home too, and force goes ahead while the user is logged in."},
	{Name: "user.rename", Params: "name:str, new_name:str, root:str=None", Platforms: function.Linux, OldRun: change(rename), Doc: "Change a user's name."},
	{Name: "user.chuid", Params: "name:str, uid:str, root:str=None", Platforms: function.Linux, OldRun: change(setUID), Doc: "Change a user's number. Files outside the home keep the old one."},
	{Name: "user.chgid", Params: "name:str, gid:str, root:str=None", Platforms: function.Linux, OldRun: change(setGID), Doc: "Change a user's primary group, by name or number."},
	{Name: "user.chshell", Params: "name:str, shell:str, root:str=None", Platforms: function.Linux, OldRun: change(setShell), Doc: "Change a user's shell."},
	{Name: "user.chhome", Params: "name:str, home:str, persist:bool=False, root:str=None", Platforms: function.Linux, OldRun: change(setHome), Doc: "Change a user's home, and with persist move its files."},
	{Name: "user.chgroups", Params: "name:str, groups:list, append:bool=False, root:str=None", Platforms: function.Linux, OldRun: setGroups, Doc: "Replace a user's supplementary groups, or with append add to them."},
	gecosFunction("fullname", "full name"),
	gecosFunction("roomnumber", "room number"),
	gecosFunction("workphone", "work phone number"),
	gecosFunction("homephone", "home phone number"),
	gecosFunction("other", "other details"),
}

func info(c *function.Call) (value.Value, error) {
	user, err := accounts.Of(c).User(c.Str("name"))
	return user.Describe(), err
}

func getent(c *function.Call) (value.Value, error) {
	users, err := accounts.Of(c).Users()
	described := value.NewList()
	for _, user := range users {
		described.Append(user.Describe())
	}
	return described, err
}

func listUsers(c *function.Call) (value.Value, error) {
	names, err := accounts.Of(c).Names(passwd.Users)
	return value.StrList(names), err
}

func listGroups(c *function.Call) (value.Value, error) {
	user, err := accounts.Of(c).User(c.Str("name"))
	return value.StrList(cmp.Or(user, &accounts.User{}).Groups), err
}

func primaryGroup(c *function.Call) (value.Value, error) {
	user, err := accounts.Of(c).ExistingUser(c.Str("name"))
	if err != nil {
		return value.None, err
	}
	gid := strconv.Itoa(user.GID)
	group, err := accounts.Of(c).FindGroup(gid)
	return value.Str(cmp.Or(group, &accounts.Group{Name: gid}).Name), err
}

func add(c *function.Call) (value.Value, error) {
	user, err := accounts.NewUserOf(c)
	if err != nil {
		return value.None, err
	}
	return accounts.Answer(c, accounts.Of(c).AddUser(user))
}

// change returns a function that acts on a user. As in Salt, one who does not exist is an error here.
func change(act func(*function.Call, *accounts.User) error) func(*function.Call) (value.Value, error) {
	return func(c *function.Call) (value.Value, error) {
		user, err := accounts.Of(c).ExistingUser(c.Str("name"))
		if err != nil {
			return value.None, err
		}
		return accounts.Answer(c, act(c, user))
	}
}

func remove(c *function.Call) (value.Value, error) {
	user, err := accounts.Of(c).ExistingUser(c.Str("name"))
	if err == nil {
		err = accounts.Of(c).DeleteUser(user.Name, c.Bool("remove"), c.Bool("force"))
	}
	return accounts.Answer(c, err)
}

func rename(c *function.Call, user *accounts.User) error {
	return accounts.Of(c).Rename(user.Name, c.Str("new_name"))
}

func setUID(c *function.Call, user *accounts.User) error {
	return accounts.Of(c).SetUID(user.Name, c.Str("uid"), false)
}

func setGID(c *function.Call, user *accounts.User) error {
	return accounts.Of(c).SetPrimaryGroup(user.Name, c.Str("gid"))
}

func setShell(c *function.Call, user *accounts.User) error {
	return accounts.Of(c).SetShell(user.Name, c.Str("shell"))
}

func setHome(c *function.Call, user *accounts.User) error {
	return accounts.Of(c).SetHome(user.Name, c.Str("home"), c.Bool("persist"))
}

func setGroups(c *function.Call) (value.Value, error) {
	system := accounts.Of(c)
	user, err := system.ExistingUser(c.Str("name"))
	if err != nil {
		return accounts.Answer(c, err)
	}
	wanted, err := system.Spell(passwd.Groups, accounts.SplitNames(c.Strings("groups")))
	if err != nil {
		return value.None, err
	}

	var leave []string
	if !c.Bool("append") {
		leave = accounts.Without(user.Groups, wanted...)
	}
	return accounts.Answer(c, system.Join(user.Name, wanted, leave))
}

func gecosFunction(key, what string) function.Function {
	return function.Function{Name: "user.ch" + key, Params: "name:str, " + key + ":str, root:str=None", Platforms: function.Linux, Doc: "Change a user's " + what + ".",
		OldRun: change(func(c *function.Call, user *accounts.User) error {
			user.Gecos[slices.Index(accounts.GecosKeys[:], key)] = c.Str(key)
			return accounts.Of(c).SetGecos(user.Name, user.Gecos)
		})}
}
