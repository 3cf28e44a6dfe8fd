package user

import (
	"strconv"

	"github.com/brinemesh/brine/internal/builtin/internal/account"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/accounts"
	"github.com/brinemesh/brine/internal/lang/value"
)

// identityArgs and detailArgs are the runs of arguments that user.add and user.present share.
type identityArgs struct {
	nameArgs
	UID string `arg:"uid=None" doc:"the user's number; None leaves that to the system"`
	GID string `arg:"gid=None" doc:"the primary group, by name or number"`
}

type detailArgs struct {
	Shell      string               `arg:"shell=None" doc:"the login shell"`
	Unique     bool                 `arg:"unique=True" doc:"False allows a uid that another user has"`
	IsSystem   bool                 `arg:"system=False" doc:"give a new user a number from the system's range"`
	FullName   function.Opt[string] `arg:"fullname=None" doc:"the full name"`
	RoomNumber function.Opt[string] `arg:"roomnumber=None" doc:"the room number"`
	WorkPhone  function.Opt[string] `arg:"workphone=None" doc:"the work phone number"`
	HomePhone  function.Opt[string] `arg:"homephone=None" doc:"the home phone number"`
	Other      function.Opt[string] `arg:"other=None" doc:"the rest of the comment field, which may hold commas"`
}

// gecos returns the parts of the comment field, in the order of accounts.GecosKeys.
func (args detailArgs) gecos() []function.Opt[string] {
	return []function.Opt[string]{args.FullName, args.RoomNumber, args.WorkPhone, args.HomePhone, args.Other}
}

// emptyGecos makes each part of the comment field empty by default.
func emptyGecos(signature *function.Signature) {
	for _, key := range accounts.GecosKeys {
		function.Default(key, value.Str(""))(signature)
	}
}

// completeUser fills in what the shared arguments say of a user, and checks the whole.
func completeUser(user accounts.NewUser, id identityArgs, details detailArgs) (accounts.NewUser, error) {
	user.Name, user.GID = id.Name, id.GID
	if id.UID != "" {
		uid, err := strconv.ParseUint(id.UID, 10, 32)
		if err != nil {
			return user, function.BadArgument("uid must be a whole number, and not negative")
		}
		user.UID = strconv.FormatUint(uid, 10)
	}

	user.Shell, user.NonUnique, user.System = details.Shell, !details.Unique, details.IsSystem
	for i, part := range details.gecos() {
		user.Gecos[i] = part.Value
	}
	return user, account.AsArgumentError(user.Check())
}

type addArgs struct {
	identityArgs
	Groups []string `arg:"groups=None" doc:"further groups, as a list or between commas"`
	Home   string   `arg:"home=None" doc:"the home folder"`
	detailArgs
	CreateHome bool             `arg:"createhome=True" doc:"make the home folder"`
	_          function.Refused `arg:"loginclass=None"`
	NoLogInit  bool             `arg:"nologinit=False" doc:"leave the user out of lastlog and faillog"`
	account.RootArg
	UserGroup function.Opt[bool] `arg:"usergroup=None" doc:"whether the primary group is one with the user's name"`
}

func add(c *function.Call, args addArgs) (value.Value, error) {
	user, err := completeUser(accounts.NewUser{
		Groups: account.Names(args.Groups), Home: args.Home, MakeHome: args.CreateHome, NoLogInit: args.NoLogInit,
		OwnGroup: args.UserGroup.Or(false), NoOwnGroup: !args.UserGroup.Or(true),
	}, args.identityArgs, args.detailArgs)
	if err != nil {
		return value.None, err
	}
	return account.Answer(c, args.System(c).AddUser(user))
}
