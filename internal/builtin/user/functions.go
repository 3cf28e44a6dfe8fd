package user

import (
	"slices"
	"strconv"

	"github.com/brinemesh/brine/internal/builtin/internal/account"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/accounts"
	"github.com/brinemesh/brine/internal/host/passwd"
	"github.com/brinemesh/brine/internal/lang/value"
)

var functions = []function.Function{
	{
		Name: "user.info", Run: function.With(info), Platforms: account.Readable, ReadOnly: true,
		Doc: "Describe a user, or return an empty dictionary.",
	},
	{
		Name: "user.getent", Run: function.With(getent), Platforms: account.Readable, ReadOnly: true,
		Doc: "Describe every user.",
	},
	{
		Name: "user.list_users", Run: function.With(listUsers), Platforms: account.Readable, ReadOnly: true,
		Doc: "List the names of all users.",
	},
	{
		Name: "user.list_groups", Run: function.With(listGroups), Platforms: account.Readable, ReadOnly: true,
		Doc: "List a user's groups, the primary one included.",
	},
	{
		Name: "user.primary_group", Run: function.With(primaryGroup), Platforms: account.Readable, ReadOnly: true,
		Doc: "Return the name of a user's primary group.",
	},

	{Name: "user.add", Run: function.With(add, emptyGecos), Doc: "Add a user."},
	{Name: "user.delete", Run: function.With(remove), Doc: "Remove a user."},
	{Name: "user.rename", Run: function.With(rename), Doc: "Change a user's name."},
	{
		Name: "user.chuid", Run: function.With(setUID),
		Doc: "Change a user's number. Files outside the home keep the old one.",
	},
	{Name: "user.chgid", Run: function.With(setGID), Doc: "Change a user's primary group."},
	{Name: "user.chshell", Run: function.With(setShell), Doc: "Change a user's shell."},
	{Name: "user.chhome", Run: function.With(setHome), Doc: "Change a user's home."},
	{Name: "user.chgroups", Run: function.With(setGroups), Doc: "Replace a user's supplementary groups."},
	{Name: "user.chfullname", Run: setGecos("fullname"), Doc: "Change a user's full name."},
	{Name: "user.chroomnumber", Run: setGecos("roomnumber"), Doc: "Change a user's room number."},
	{Name: "user.chworkphone", Run: setGecos("workphone"), Doc: "Change a user's work phone number."},
	{Name: "user.chhomephone", Run: setGecos("homephone"), Doc: "Change a user's home phone number."},
	{Name: "user.chother", Run: setGecos("other"), Doc: "Change a user's other details."},
}

// describe returns what user.info does, which is empty for nil.
func describe(user *accounts.User) *value.Dict {
	if user == nil {
		return value.NewDict()
	}

	described := value.NewDict().
		Set("gid", value.Int(user.GID)).
		Set("groups", value.StrList(user.Groups)).
		Set("home", value.Str(user.Home)).
		Set("name", value.Str(user.Name)).
		Set("passwd", value.Str(user.Passwd)).
		Set("shell", value.Str(user.Shell)).
		Set("uid", value.Int(user.UID))
	for i, key := range accounts.GecosKeys {
		described.Set(key, value.Str(user.Gecos[i]))
	}
	return described
}

type nameArgs struct {
	Name string `arg:"name" doc:"the user"`
}

type infoArgs struct {
	nameArgs
	account.RootArg
}

func info(c *function.Call, args infoArgs) (value.Value, error) {
	user, err := args.System(c).User(args.Name)
	return describe(user), err
}

func getent(c *function.Call, args account.ListArgs) (value.Value, error) {
	users, err := args.System(c).Users()
	if err != nil {
		return value.None, err
	}

	described := value.NewList()
	for _, user := range users {
		described.Append(describe(user))
	}
	return described, nil
}

func listUsers(c *function.Call, args account.RootArg) (value.Value, error) {
	names, err := args.System(c).Names(passwd.Users)
	return value.StrList(names), err
}

func listGroups(c *function.Call, args nameArgs) (value.Value, error) {
	user, err := account.Machine(c).User(args.Name)
	if err != nil || user == nil {
		return value.NewList(), err
	}
	return value.StrList(user.Groups), nil
}

func primaryGroup(c *function.Call, args nameArgs) (value.Value, error) {
	system := account.Machine(c)
	user, err := system.ExistingUser(args.Name)
	if err != nil {
		return value.None, err
	}

	// A group that is gone leaves only its number.
	gid := strconv.Itoa(user.GID)
	group, err := system.FindGroup(gid)
	if err != nil || group == nil {
		return value.Str(gid), err
	}
	return value.Str(group.Name), nil
}

type deleteArgs struct {
	nameArgs
	Remove bool `arg:"remove=False" doc:"delete the home too"`
	Force  bool `arg:"force=False" doc:"go ahead while the user is logged in"`
	account.RootArg
}

func remove(c *function.Call, args deleteArgs) (value.Value, error) {
	system := args.System(c)
	user, err := system.ExistingUser(args.Name)
	if err != nil {
		return account.Answer(c, err)
	}
	return account.Answer(c, system.DeleteUser(user.Name, args.Remove, args.Force))
}

// change acts on a user. As in Salt, one who does not exist is an error here.
func change(
	c *function.Call, root account.RootArg, name string, act func(accounts.System, *accounts.User) error,
) (value.Value, error) {
	system := root.System(c)
	user, err := system.ExistingUser(name)
	if err != nil {
		return value.None, err
	}
	return account.Answer(c, act(system, user))
}

type renameArgs struct {
	nameArgs
	NewName string `arg:"new_name" doc:"the new name, which no user may have yet"`
	account.RootArg
}

func rename(c *function.Call, args renameArgs) (value.Value, error) {
	if err := function.CheckWords("new_name", args.NewName); err != nil {
		return value.None, err
	}
	return change(c, args.RootArg, args.Name, func(system accounts.System, user *accounts.User) error {
		return system.Rename(user.Name, args.NewName)
	})
}

type uidArgs struct {
	nameArgs
	UID string `arg:"uid" doc:"the new number, which no user may have yet"`
	account.RootArg
}

func setUID(c *function.Call, args uidArgs) (value.Value, error) {
	return change(c, args.RootArg, args.Name, func(system accounts.System, user *accounts.User) error {
		return system.SetUID(user.Name, args.UID, false)
	})
}

type gidArgs struct {
	nameArgs
	GID string `arg:"gid" doc:"the group, by name or number"`
	account.RootArg
}

func setGID(c *function.Call, args gidArgs) (value.Value, error) {
	return change(c, args.RootArg, args.Name, func(system accounts.System, user *accounts.User) error {
		return system.SetPrimaryGroup(user.Name, args.GID)
	})
}

type shellArgs struct {
	nameArgs
	Shell string `arg:"shell" doc:"the path of the new login shell"`
	account.RootArg
}

func setShell(c *function.Call, args shellArgs) (value.Value, error) {
	return change(c, args.RootArg, args.Name, func(system accounts.System, user *accounts.User) error {
		return system.SetShell(user.Name, args.Shell)
	})
}

type homeArgs struct {
	nameArgs
	Home    string `arg:"home" doc:"the new home folder"`
	Persist bool   `arg:"persist=False" doc:"move the files of the old home there"`
	account.RootArg
}

func setHome(c *function.Call, args homeArgs) (value.Value, error) {
	return change(c, args.RootArg, args.Name, func(system accounts.System, user *accounts.User) error {
		return system.SetHome(user.Name, args.Home, args.Persist)
	})
}

type gecosArgs struct {
	nameArgs
	// Each function has its own name and doc for Text.
	Text string `arg:"text"`
	account.RootArg
}

// setGecos returns the code that sets one part of the comment field.
func setGecos(key string) function.Handler {
	return function.With(func(c *function.Call, args gecosArgs) (value.Value, error) {
		return change(c, args.RootArg, args.Name, func(system accounts.System, user *accounts.User) error {
			user.Gecos[slices.Index(accounts.GecosKeys[:], key)] = args.Text
			return system.SetGecos(user.Name, user.Gecos)
		})
	}, account.Rename("text", key, "the new text, which may be empty"))
}

type groupsArgs struct {
	nameArgs
	Groups []string `arg:"groups" doc:"the groups, as a list or between commas"`
	Append bool     `arg:"append=False" doc:"keep the user in the other groups too"`
	account.RootArg
}

func setGroups(c *function.Call, args groupsArgs) (value.Value, error) {
	system := args.System(c)
	user, err := system.ExistingUser(args.Name)
	if err != nil {
		return account.Answer(c, err)
	}
	wanted, err := system.Canonical(passwd.Groups, account.Names(args.Groups))
	if err != nil {
		return value.None, err
	}

	var leave []string
	if !args.Append {
		leave = accounts.Without(user.Groups, wanted...)
	}
	return account.Answer(c, system.ChangeGroups(user.Name, wanted, leave))
}
