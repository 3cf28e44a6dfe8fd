package file

import (
	"cmp"
	"os"
	"strings"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/fileops"
	"github.com/brinemesh/brine/internal/lang/value"
)

const selinuxParams = "!seuser=None, !serole=None, !setype=None, !serange=None"

var ownerFunctions = []function.Function{
	{Name: "file.set_mode", Params: "path:str, mode", Platforms: unixOnly, OldRun: setMode, Doc: "Set a file's mode, and return it."},
	{Name: "file.chown", Params: "path:str, user, group", Platforms: unixOnly, OldRun: chown(true), Doc: "Set a file's owner and group."},
	{Name: "file.lchown", Params: "path:str, user, group", Platforms: unixOnly, OldRun: chown(false), Doc: "Set the owner and group of a file, or of a link itself."},
	{Name: "file.chgrp", Params: "path:str, group", Platforms: unixOnly, OldRun: chown(true), Doc: "Set a file's group."},
	{Name: "file.check_perms", Params: "name:str, ret, user, group, mode, attrs:str=None, follow_symlinks:bool=False, " + selinuxParams, OldRun: checkPerms,
		Doc: "Set a file's owners, mode and attributes, and return the changes and what it had."},
	{Name: "file.user_to_uid", Params: "user", Platforms: unixOnly, ReadOnly: true, OldRun: userToUID, Doc: "Return a user's id, or '' if there is no such user."},
	{Name: "file.group_to_gid", Params: "group", Platforms: unixOnly, ReadOnly: true, OldRun: groupToGID, Doc: "Return a group's id, or '' if there is no such group."},
	{Name: "file.uid_to_user", Params: "uid", Platforms: unixOnly, ReadOnly: true, OldRun: nameOf(fileops.Users, "uid"), Doc: "Return the name of a user id, or else the id."},
	{Name: "file.gid_to_group", Params: "gid", Platforms: unixOnly, ReadOnly: true, OldRun: nameOf(fileops.Groups, "gid"), Doc: "Return the name of a group id, or else the id."},
	{Name: "file.lsattr", Params: "path:str", Platforms: linuxOnly, ReadOnly: true, OldRun: lsattr, Doc: "Return the attribute letters of a file, or of each file in a folder."},
	{Name: "file.chattr", Params: "*files, operator:str, attributes:str, !flags=None, !version=None", Platforms: linuxOnly, OldRun: chattr, Doc: "Add or remove attributes, by their letters."},
}

func setMode(c *function.Call) (value.Value, error) {
	mode, err := fileops.ParseMode(c.Value("mode"))
	if err != nil || mode == 0 {
		return nil, cmp.Or(err, function.BadArgument("argument 'mode' is empty"))
	}

	path, err := fileops.Resolve(Path(c, "path"))
	if err != nil {
		return nil, err
	}
	return value.Str(mode.String()), fileops.Perms{Mode: mode}.Apply(path)
}

func chown(follow bool) runner {
	return func(c *function.Call) (value.Value, error) {
		perms, err := fileops.NewPerms(c.Ctx, c.Optional("user"), c.Value("group"), value.None)
		if err = cmp.Or(err, perms.Check()); err != nil {
			return nil, err
		}
		path := Path(c, "path")
		if follow && fileops.Exists(path) {
			if path, err = fileops.Resolve(path); err != nil {
				return nil, err
			}
		}
		return value.None, perms.Chown(path)
	}
}

func checkPerms(c *function.Call) (value.Value, error) {
	perms, err := Perms(c, "mode")
	if err != nil {
		return nil, err
	}
	path := Path(c, "name")
	if c.Bool("follow_symlinks") {
		if path, err = fileops.Resolve(path); err != nil {
			return nil, err
		}
	}

	info, err := status(path, false)
	if err != nil {
		return nil, err
	}
	plan, err := Wanted{Path: path, Perms: perms, Attrs: c.Value("attrs")}.Plan(c)
	if err != nil {
		return nil, err
	}
	had := describe(c, info)
	before := value.NewDict().Set("luser", had.At("user")).Set("lgroup", had.At("group")).Set("lmode", had.At("mode"))
	for key, v := range perms.Changes(info).All() {
		before.Set("c"+value.Text(key), v)
	}
	report, err := plan.carryOut(c, "")
	return value.Tuple{report, before}, err
}

func idOf(owner fileops.Owner) (value.Value, error) {
	if !owner.Known() {
		return value.Str(""), owner.Err()
	}
	return value.Int(owner.ID), nil
}

func userToUID(c *function.Call) (value.Value, error) {
	if !c.Has("user") {
		return value.Int(os.Geteuid()), nil
	}
	return idOf(fileops.Users.Find(c.Ctx, c.Value("user")))
}

func groupToGID(c *function.Call) (value.Value, error) {
	return idOf(fileops.Groups.Find(c.Ctx, c.Value("group")))
}

func nameOf(accounts *fileops.Accounts, param string) runner {
	return func(c *function.Call) (value.Value, error) {
		owner := accounts.Find(c.Ctx, c.Value(param))
		if !owner.Known() {
			return value.Str(""), owner.Err()
		}
		return accounts.Name(c.Ctx, owner.ID), nil
	}
}

func lsattr(c *function.Call) (value.Value, error) {
	paths := []string{Path(c, "path")}
	if _, err := fileops.Resolve(paths[0]); err != nil {
		return nil, err
	}
	if _, err := status(paths[0], true); err != nil {
		return nil, err
	}
	if fileops.IsDir(paths[0]) {
		paths = fileops.Glob(strings.TrimSuffix(paths[0], "/") + "/*")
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

func chattr(c *function.Call) (value.Value, error) {
	var remove, add string
	switch c.Str("operator") {
	case "add":
		add = c.Str("attributes")
	case "remove":
		remove = c.Str("attributes")
	default:
		return nil, function.BadArgument("operator must be add or remove")
	}
	for _, path := range c.Rest {
		if err := fileops.ChangeAttrs(value.Text(path), remove, add); err != nil {
			return nil, err
		}
	}
	return value.True, nil
}
