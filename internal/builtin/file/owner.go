package file

import (
	"os"
	"strings"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/fileops"
	"github.com/brinemesh/brine/internal/lang/value"
)

var ownerFunctions = []function.Function{
	{
		Name: "file.set_mode", Run: function.With(setMode), Platforms: linuxAndMacOS,
		Doc: "Set a file's mode, and return it.",
	},
	{Name: "file.chown", Run: function.With(chown), Platforms: linuxAndMacOS, Doc: "Set a file's owner and group."},
	{
		Name: "file.lchown", Run: function.With(lchown), Platforms: linuxAndMacOS,
		Doc: "Set the owner and group of a file, or of a link itself.",
	},
	{
		Name: "file.chgrp", Run: function.With(chown, function.Without("user")), Platforms: linuxAndMacOS,
		Doc: "Set a file's group.",
	},
	{
		Name: "file.check_perms", Run: function.With(checkPerms),
		Doc: "Set a file's owners, mode and attributes, and return the changes and what it had.",
	},
	{
		Name: "file.user_to_uid", Run: function.With(userToUID), Platforms: linuxAndMacOS, ReadOnly: true,
		Doc: "Return a user's id, or '' if there is no such user.",
	},
	{
		Name: "file.group_to_gid", Run: function.With(groupToGID), Platforms: linuxAndMacOS, ReadOnly: true,
		Doc: "Return a group's id, or '' if there is no such group.",
	},
	{
		Name: "file.uid_to_user", Run: function.With(uidToUser), Platforms: linuxAndMacOS, ReadOnly: true,
		Doc: "Return the name of a user id, or else the id.",
	},
	{
		Name: "file.gid_to_group", Run: function.With(gidToGroup), Platforms: linuxAndMacOS, ReadOnly: true,
		Doc: "Return the name of a group id, or else the id.",
	},
	{
		Name: "file.lsattr", Run: function.With(lsattr), Platforms: function.Linux, ReadOnly: true,
		Doc: "Return the attribute letters of a file, or of each file in a folder.",
	},
	{
		Name: "file.chattr", Run: function.With(chattr), Platforms: function.Linux,
		Doc: "Add or remove attributes, by their letters.",
	},
}

type setModeArgs struct {
	pathArgs
	Mode value.Value `arg:"mode" doc:"the mode, in octal"`
}

func setMode(c *function.Call, a setModeArgs) (value.Value, error) {
	mode, err := fileops.ParseMode(a.Mode)
	if err != nil {
		return nil, err
	}
	if mode == 0 {
		return nil, function.BadArgument("argument 'mode' is empty")
	}

	path, err := fileops.Resolve(expand(c, a.Path))
	if err != nil {
		return nil, err
	}
	return value.Str(mode.String()), fileops.Perms{Mode: mode}.Apply(path)
}

// newOwnerArgs is [Owners] where both arguments are required.
type newOwnerArgs struct {
	User  value.Value `arg:"user" doc:"the owner, by name or id; None leaves it"`
	Group value.Value `arg:"group" doc:"the group, by name or id; None leaves it"`
}

type chownArgs struct {
	pathArgs
	newOwnerArgs
}

func chown(c *function.Call, a chownArgs) (value.Value, error) { return value.None, a.apply(c, true) }

func lchown(c *function.Call, a chownArgs) (value.Value, error) { return value.None, a.apply(c, false) }

func (a chownArgs) apply(c *function.Call, follow bool) error {
	perms, err := Owners{a.User, a.Group}.Perms(c.Ctx, value.None)
	if err != nil {
		return err
	}
	if err := perms.Check(); err != nil {
		return err
	}

	// A link that leads nowhere gets the owners itself.
	path := expand(c, a.Path)
	if follow && fileops.Exists(path) {
		path, err = fileops.Resolve(path)
		if err != nil {
			return err
		}
	}
	return perms.Chown(path)
}

type checkPermsArgs struct {
	Name string `arg:"name" doc:"the file or folder"`
	retArg
	newOwnerArgs
	Mode           value.Value          `arg:"mode" doc:"the mode, in octal; None leaves it"`
	Attrs          function.Opt[string] `arg:"attrs=None" doc:"the attributes that it should have, as chattr's letters"`
	FollowSymlinks bool                 `arg:"follow_symlinks=False" doc:"act on what a link leads to"`
	selinuxArgs
}

func checkPerms(c *function.Call, a checkPermsArgs) (value.Value, error) {
	perms, err := Owners{a.User, a.Group}.Perms(c.Ctx, a.Mode)
	if err != nil {
		return nil, err
	}

	name := expand(c, a.Name)
	path := name
	if a.FollowSymlinks {
		path, err = fileops.Resolve(name)
		if err != nil {
			return nil, err
		}
	}

	info, err := status(path, false)
	if err != nil {
		return nil, err
	}
	work, err := wantedFile{path: path, perms: perms, attrs: a.Attrs}.plan(c)
	if err != nil {
		return nil, err
	}

	// Salt puts an l before what the file had, and a c before what changes.
	had := describe(c, info)
	before := value.NewDict().Set("luser", had.At("user")).Set("lgroup", had.At("group")).Set("lmode", had.At("mode"))
	for key, v := range perms.Changes(info).All() {
		before.Set("c"+value.Text(key), v)
	}

	report, err := work.applyAndReport(c, name, "", a.Ret)
	return value.Tuple{report, before}, err
}

func idOf(owner fileops.Owner) (value.Value, error) {
	if !owner.Known() {
		return value.Str(""), owner.Err()
	}
	return value.Int(owner.ID), nil
}

type userToUIDArgs struct {
	User value.Value `arg:"user" doc:"the user's name; None stands for the agent's own"`
}

func userToUID(c *function.Call, a userToUIDArgs) (value.Value, error) {
	if value.IsNone(a.User) {
		return value.Int(os.Geteuid()), nil
	}
	return idOf(fileops.Users.Find(c.Ctx, a.User))
}

type groupToGIDArgs struct {
	Group value.Value `arg:"group" doc:"the group's name"`
}

func groupToGID(c *function.Call, a groupToGIDArgs) (value.Value, error) {
	return idOf(fileops.Groups.Find(c.Ctx, a.Group))
}

func nameOf(c *function.Call, accounts *fileops.Accounts, id value.Value) (value.Value, error) {
	owner := accounts.Find(c.Ctx, id)
	if !owner.Known() {
		return value.Str(""), owner.Err()
	}
	return accounts.Name(c.Ctx, owner.ID), nil
}

type uidToUserArgs struct {
	UID value.Value `arg:"uid" doc:"the user's id"`
}

func uidToUser(c *function.Call, a uidToUserArgs) (value.Value, error) {
	return nameOf(c, fileops.Users, a.UID)
}

type gidToGroupArgs struct {
	GID value.Value `arg:"gid" doc:"the group's id"`
}

func gidToGroup(c *function.Call, a gidToGroupArgs) (value.Value, error) {
	return nameOf(c, fileops.Groups, a.GID)
}

func lsattr(c *function.Call, a pathArgs) (value.Value, error) {
	top := expand(c, a.Path)
	if _, err := fileops.Resolve(top); err != nil {
		return nil, err
	}
	if _, err := status(top, true); err != nil {
		return nil, err
	}

	paths := []string{top}
	if fileops.IsDir(top) {
		paths = fileops.Glob(strings.TrimSuffix(top, "/") + "/*")
	}

	found := value.NewDict()
	for _, path := range paths {
		if !fileops.IsFile(path) && !fileops.IsDir(path) {
			continue
		}
		if letters, err := fileops.Attrs(path); err == nil { // not every file system has them
			found.Set(path, value.StrList(strings.Split(letters, "")))
		}
	}
	return found, nil
}

type chattrArgs struct {
	Files      []string         `arg:"*files" doc:"the files"`
	Operator   string           `arg:"operator" doc:"add or remove"`
	Attributes string           `arg:"attributes" doc:"the letters, such as i for immutable"`
	_          function.Refused `arg:"flags=None"`
	_          function.Refused `arg:"version=None"`
}

func chattr(_ *function.Call, a chattrArgs) (value.Value, error) {
	var remove, add string
	switch a.Operator {
	case "add":
		add = a.Attributes
	case "remove":
		remove = a.Attributes
	default:
		return nil, function.BadArgument("operator must be add or remove")
	}

	for _, path := range a.Files {
		if err := fileops.ChangeAttrs(path, remove, add); err != nil {
			return nil, err
		}
	}
	return value.True, nil
}
