package file

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/fileops"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/state"
)

var linkFunctions = []function.Function{
	{Name: "file.symlink", Run: function.With(symlink), Doc: "Make path a symbolic link to src."},
	{Name: "file.link", Run: function.With(link), Doc: "Make path a hard link to src."},
}

var linkStates = []state.Function{
	{
		Name: "file.symlink", Plan: state.With(symlinkState, function.Default("win_inheritance", value.None)),
		Doc: "Keep a symbolic link.\n\nIt takes the place of a file or folder only with force, atomic or backupname.",
	},
	{Name: "file.hardlink", Plan: state.With(hardlinkState), Doc: "Keep a hard link."},
}

// leadsTo reports whether path is a symbolic link with that target.
func leadsTo(path, target string) bool {
	current, err := fileops.Readlink(path)
	return err == nil && filepath.Clean(current) == filepath.Clean(target)
}

// requireFree fails if anything is at path.
func requireFree(path string) error {
	taken, err := fileops.Look(path)
	if taken != nil {
		return &fs.PathError{Op: "link", Path: path, Err: syscall.EEXIST}
	}
	return err
}

type symlinkArgs struct {
	Target string `arg:"src" doc:"what the link leads to"`
	Path   string `arg:"path" doc:"the link's absolute path"`
	Force  bool   `arg:"force=False" doc:"replace a file or link at path"`
	Atomic bool   `arg:"atomic=False" doc:"the same as force, which always replaces in one step"`
}

func symlink(c *function.Call, a symlinkArgs) (value.Value, error) {
	path, err := Absolute(c.Ctx, "path", a.Path)
	if err != nil {
		return nil, err
	}
	if leadsTo(path, a.Target) {
		return value.True, nil
	}

	if a.Force || a.Atomic {
		err = fileops.CheckSurvives(fileops.TargetPath(path, a.Target), path)
	} else {
		err = requireFree(path)
	}
	if err != nil {
		return nil, err
	}
	return succeeded(fileops.Symlink(a.Target, path))
}

type linkArgs struct {
	Src  string `arg:"src" doc:"the absolute path of the file"`
	Path string `arg:"path" doc:"its further name, which must be free"`
}

func link(c *function.Call, a linkArgs) (value.Value, error) {
	src, err := Absolute(c.Ctx, "src", a.Src)
	if err != nil {
		return nil, err
	}

	path := expand(c, a.Path)
	if err := requireFree(path); err != nil {
		return nil, err
	}
	return succeeded(fileops.Hardlink(src, path))
}

// obstacleArgs say what becomes of another kind of file that is in a state's way.
type obstacleArgs struct {
	Force      bool                 `arg:"force=False" doc:"remove another kind of file that is in its place, or else an older backup"`
	Backupname function.Opt[string] `arg:"backupname=None" doc:"move such a file here instead: an absolute path, or a name in the same folder"`
}

// backupPath returns where the argument backupname sends what is at path. It must be free, unless force is set.
func (a obstacleArgs) backupPath(c *state.Call, path string) (string, error) {
	backup := expand(&c.Call, a.Backupname.Value)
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
	if err != nil {
		return "", err
	}
	if taken != nil && !a.Force {
		return "", fmt.Errorf("the backup %s exists already: set force to replace it", backup)
	}
	return backup, fileops.CheckSurvives(path, backup)
}

type symlinkStateArgs struct {
	Name   string `arg:"name" doc:"the link's absolute path"`
	Target string `arg:"target" doc:"what it leads to"`
	obstacleArgs
	makedirsArg
	Owners
	Mode value.Value `arg:"mode=None" doc:"the mode of the folders that makedirs makes"`
	refusedAccessArgs
	Atomic bool `arg:"atomic=False" doc:"replace a file, but not a folder, that is in its place"`
	renameOnlyArg
	InheritOwners bool `arg:"inherit_user_and_group=False" doc:"keep the owners of a link that exists, unless user or group says otherwise"`

	_ function.KeywordsOnly
	ownerAlias
	_ function.IgnoredKeywords
}

func symlinkState(c *state.Call, a symlinkStateArgs) (state.Plan, error) {
	path, err := unixArgs{mode: a.Mode, group: a.Group}.statePath(c, a.Name)
	if err != nil {
		return state.Plan{}, err
	}
	path = filepath.Clean(path)
	old, err := fileops.Look(path)
	if err != nil {
		return state.Plan{}, err
	}
	perms, err := a.linkPerms(c, old)
	if err != nil {
		return state.Plan{}, err
	}

	if leadsTo(path, a.Target) {
		return planLinkOwners(c, path, old, perms)
	}
	backup, err := a.checkObstacle(c, path, old)
	if err != nil {
		return state.Plan{}, err
	}

	linking := step{
		will: fmt.Sprintf("Symlink %s to %s is set for creation", path, a.Target),
		did:  fmt.Sprintf("Created new symlink %s -> %s", path, a.Target),
		made: change("new", path),
	}
	switch {
	case old == nil:
		linking.predicted = change("new", path)
	case fileops.IsLink(old):
		linking.predicted = change("change", path)
	}

	return linking.by(func() error {
		if err := a.ensureParent(path, perms); err != nil {
			return err
		}
		if old == nil || fileops.IsLink(old) {
			return fileops.SymlinkAs(a.Target, path, perms)
		}

		// What is in the way goes only once the link exists beside it.
		return fileops.BuildAndReplace(path, func(temp string) error {
			if err := fileops.SymlinkAs(a.Target, temp, perms); err != nil || backup == "" {
				return err
			}
			return a.moveOver(c.Ctx, path, backup)
		})
	})
}

// linkPerms returns the link's owners. old is what is at its path, or nil.
func (a symlinkStateArgs) linkPerms(c *state.Call, old fs.FileInfo) (fileops.Perms, error) {
	perms, err := statePerms(c, a.Or(a.Owner), a.Mode)
	if err != nil {
		return fileops.Perms{}, err
	}

	if fileops.IsLink(old) && a.InheritOwners {
		perms = perms.Or(fileops.PermsOf(old))
	}
	return perms.WithDefaultOwners(c.Ctx)
}

// checkObstacle fails unless the link may replace old, which may be nil. It returns where old goes, if it is kept.
func (a symlinkStateArgs) checkObstacle(c *state.Call, path string, old fs.FileInfo) (backup string, err error) {
	switch {
	case old == nil || fileops.IsLink(old):
	case a.Backupname.Set:
		backup, err = a.backupPath(c, path)
		if err != nil {
			return "", err
		}
	case !a.Force && (!a.Atomic || old.IsDir()):
		return "", fmt.Errorf(
			"a file or directory is where the symlink %s should be: set force or backupname to replace it", path)
	}

	// Nothing that is replaced may be the link's own target, or hold it.
	target := fileops.TargetPath(path, a.Target)
	if err := fileops.CheckSurvives(target, path); err != nil || backup == "" {
		return "", err
	}
	return backup, fileops.CheckSurvives(target, backup)
}

// planLinkOwners plans for a link that has the right target already.
func planLinkOwners(c *state.Call, path string, link fs.FileInfo, perms fileops.Perms) (state.Plan, error) {
	if perms.Changes(link).Len() == 0 {
		return unchanged("Symlink %s is present", path)
	}

	ownership := func(user, group value.Value) *value.Dict {
		return change("ownership", value.Text(user)+":"+value.Text(cmp.Or(group, value.None)))
	}
	had := fileops.DetailsOf(link)
	return step{
		will:      fmt.Sprintf("The ownership of the symlink %s is set to be changed", path),
		predicted: ownership(fileops.Users.Name(c.Ctx, had.UID), fileops.Groups.Name(c.Ctx, had.GID)),
		did:       "Set ownership of symlink " + path,
		made:      ownership(perms.User.Name, perms.Group.Name),
	}.by(func() error { return perms.Apply(path) })
}

type hardlinkArgs struct {
	Name   string `arg:"name" doc:"the link's absolute path"`
	Target string `arg:"target" doc:"the absolute path of the file"`
	Force  bool   `arg:"force=False" doc:"replace a file at name even if that is its only name"`
	makedirsArg
	User    value.Value `arg:"user=None" doc:"the owner of the folders that makedirs makes"`
	Group   value.Value `arg:"group=None" doc:"their group"`
	DirMode value.Value `arg:"dir_mode=None" doc:"their mode, in octal"`

	_ function.KeywordsOnly
	ownerAlias
	_ function.IgnoredKeywords
}

func hardlinkState(c *state.Call, a hardlinkArgs) (state.Plan, error) {
	path, err := unixArgs{group: a.Group, dirMode: a.DirMode}.statePath(c, a.Name)
	if err != nil {
		return state.Plan{}, err
	}
	target, err := Absolute(c.Ctx, "target", a.Target)
	if err != nil {
		return state.Plan{}, err
	}
	perms, err := statePerms(c, Owners{a.User, a.Group}.Or(a.Owner), exceptOnWindows(a.DirMode))
	if err != nil {
		return state.Plan{}, err
	}

	old, err := fileops.Look(path)
	if err != nil {
		return state.Plan{}, err
	}
	original, err := fileops.Look(target)
	if original == nil {
		return refuse("the target of the hard link, %s: %w", target, cmp.Or(err, error(syscall.ENOENT)))
	}

	linking := step{
		will: fmt.Sprintf("Hard link %s to %s is set for creation", path, target),
		did:  fmt.Sprintf("Created new hard link %s -> %s", path, target),
		made: change("new", path),
	}
	switch {
	case original.IsDir() || fileops.IsDir(path):
		return refuse("a directory cannot be a hard link, or the target of one")
	case old == nil:
		linking.predicted = change("new", path)
	case os.SameFile(old, original):
		return unchanged("Hard link %s already leads to %s", path, target)
	case fileops.DetailsOf(old).Links > 1:
		linking.predicted = change("change", path)
	case a.Force:
		linking.made.Set("forced", value.Str("File for hard link was forcibly replaced"))
	default:
		return refuse("a file is where the hard link %s should be: set force to replace it", path)
	}

	if err := fileops.CheckSurvives(target, path); err != nil {
		return state.Plan{}, err
	}
	perms, err = perms.WithDefaultOwners(c.Ctx)
	if err != nil {
		return state.Plan{}, err
	}

	return linking.by(func() error {
		if err := a.ensureParent(path, perms); err != nil {
			return err
		}
		return fileops.Hardlink(target, path)
	})
}
