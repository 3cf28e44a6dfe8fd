package file

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/brinemesh/brine/internal/host/fileops"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/state"
)

func symlinkState(c *state.Call, path string) (state.Plan, error) {
	path = filepath.Clean(path)
	target := c.Str("target")
	perms, permsErr := Perms(&c.Call, "mode")
	old, err := fileops.Look(path)
	if err = cmp.Or(permsErr, err, requireOwners(c, perms)); err != nil {
		return state.Plan{}, err
	}
	if fileops.IsLink(old) && c.Bool("inherit_user_and_group") {
		perms = perms.Or(fileops.PermsOf(old))
	}
	if perms, err = perms.WithDefaultOwners(c.Ctx); err != nil {
		return state.Plan{}, err
	}
	if LeadsTo(path, target) {
		return ownLink(c, path, old, perms)
	}
	linking := step{will: fmt.Sprintf("Symlink %s to %s is set for creation", path, target), did: fmt.Sprintf("Created new symlink %s -> %s", path, target), made: change("new", path)}
	var backup string
	switch {
	case old == nil:
		linking.predicted = change("new", path)
	case fileops.IsLink(old):
		linking.predicted = change("change", path)
	case c.Has("backupname"):
		if backup, err = backupPath(c, path); err != nil {
			return state.Plan{}, err
		}
	case !c.Bool("force") && (!c.Bool("atomic") || old.IsDir()):
		return refuse("a file or directory is where the symlink %s should be: set force or backupname to replace it", path)
	}

	for _, doomed := range []string{path, backup} {
		if doomed == "" {
			continue
		}
		if err := fileops.Spare(fileops.TargetPath(path, target), doomed); err != nil {
			return state.Plan{}, err
		}
	}

	return linking.by(func() error {
		if err := ensureParent(c, path, perms); err != nil {
			return err
		}
		if old == nil || fileops.IsLink(old) {
			return fileops.SymlinkAs(target, path, perms)
		}
		return fileops.Supplant(path, func(temp string) error {
			if err := fileops.SymlinkAs(target, temp, perms); err != nil || backup == "" {
				return err
			}
			return setAside(c, path, backup)
		})
	})
}

func ownLink(c *state.Call, path string, link fs.FileInfo, perms fileops.Perms) (state.Plan, error) {
	if perms.Changes(link).Len() == 0 {
		return unchanged("Symlink %s is present", path)
	}
	ownership := func(user, group value.Value) *value.Dict {
		return change("ownership", value.Text(user)+":"+value.Text(cmp.Or(group, value.None)))
	}
	had := fileops.DetailsOf(link)
	return step{
		will: fmt.Sprintf("The ownership of the symlink %s is set to be changed", path), did: "Set ownership of symlink " + path,
		predicted: ownership(fileops.Users.Name(c.Ctx, had.UID), fileops.Groups.Name(c.Ctx, had.GID)), made: ownership(perms.User.Name, perms.Group.Name),
	}.by(func() error { return perms.Apply(path) })
}

// backupPath returns where the argument backupname sends what is at path. It must be free, unless force is set.
func backupPath(c *state.Call, path string) (string, error) {
	backup := Path(&c.Call, "backupname")
	if !filepath.IsAbs(backup) {
		if backup != filepath.Base(backup) || !filepath.IsLocal(backup) {
			return "", errors.New("backupname must be an absolute path or a bare file name")
		}
		backup = filepath.Join(filepath.Dir(path), backup)
	}
	if fileops.Within(backup, path) {
		return "", errors.New("backupname must not be the path itself, or a folder that holds it")
	}
	taken, err := fileops.Look(backup)
	if taken != nil && !c.Bool("force") {
		return "", fmt.Errorf("the backup %s exists already: set force to replace it", backup)
	}
	return backup, cmp.Or(err, fileops.Spare(path, backup))
}

func setAside(c *state.Call, path, backup string) error {
	return fileops.Displace(backup, func() error {
		if c.Declares("disallow_copy_and_unlink") && c.Bool("disallow_copy_and_unlink") {
			return fileops.Rename(path, backup)
		}
		return fileops.Move(c.Ctx, path, backup)
	})
}

func hardlink(c *state.Call, path string) (state.Plan, error) {
	target, targetErr := AbsolutePath(&c.Call, "target")
	perms, permsErr := Perms(&c.Call, "dir_mode")
	old, err := fileops.Look(path)
	if err = cmp.Or(targetErr, permsErr, err, requireOwners(c, perms)); err != nil {
		return state.Plan{}, err
	}
	linking := step{will: fmt.Sprintf("Hard link %s to %s is set for creation", path, target), did: fmt.Sprintf("Created new hard link %s -> %s", path, target), made: change("new", path)}
	switch original, err := fileops.Look(target); {
	case original == nil:
		return refuse("the target of the hard link, %s: %w", target, cmp.Or(err, error(syscall.ENOENT)))
	case original.IsDir() || fileops.IsDir(path):
		return refuse("a directory cannot be a hard link, or the target of one")
	case old == nil:
		linking.predicted = change("new", path)
	case os.SameFile(old, original):
		return unchanged("Hard link %s already leads to %s", path, target)
	case fileops.DetailsOf(old).Links > 1:
		linking.predicted = change("change", path)
	case c.Bool("force"):
		linking.made.Set("forced", value.Str("File for hard link was forcibly replaced"))
	default:
		return refuse("a file is where the hard link %s should be: set force to replace it", path)
	}

	if err := fileops.Spare(target, path); err != nil {
		return state.Plan{}, err
	}
	if perms, err = perms.WithDefaultOwners(c.Ctx); err != nil {
		return state.Plan{}, err
	}
	return linking.by(func() error {
		if err := ensureParent(c, path, perms); err != nil {
			return err
		}
		return fileops.Hardlink(target, path)
	})
}
