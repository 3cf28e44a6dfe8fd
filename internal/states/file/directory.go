package file

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/brinemesh/brine/internal/fileops"
	"github.com/brinemesh/brine/internal/modules/file"
	"github.com/brinemesh/brine/internal/state"
	"github.com/brinemesh/brine/internal/value"
)

// folder is what file.directory asks for.
type folder struct {
	c        *state.Call
	path     string
	perms    fileops.Perms
	fileMode fileops.Mode
	// recurse holds the words of the argument of that name.
	recurse []string
}

// fix is a change of one path's owners or mode.
type fix struct {
	path    string
	perms   fileops.Perms
	changes *value.Dict
}

func directory(c *state.Call, path string) (state.Plan, error) {
	f, err := newFolder(c, filepath.Clean(path))
	if err != nil {
		return state.Plan{}, err
	}
	old, err := fileops.Look(f.path)
	if err != nil {
		return state.Plan{}, err
	}
	if old != nil && fileops.IsDir(f.path) && (old.IsDir() || c.Bool("allow_symlink") && !c.Bool("force")) {
		return f.planUpkeep(old)
	}
	return f.planCreation(old)
}

func newFolder(c *state.Call, path string) (*folder, error) {
	modeParam := "dir_mode"
	if !c.Has(modeParam) {
		modeParam = "mode"
	}
	perms, permsErr := file.Perms(&c.Call, modeParam)
	fileMode, err := fileops.ParseMode(c.Value("file_mode"))
	f := &folder{c: c, path: path, perms: perms, fileMode: cmp.Or(fileMode, perms.Mode)}
	words, isList := value.Sequence(c.Value("recurse"))
	for _, word := range words {
		f.recurse = append(f.recurse, value.Text(word))
		isList = isList && slices.Contains([]string{"user", "group", "mode", "ignore_files", "ignore_dirs", "silent"}, value.Text(word))
	}
	switch {
	case !isList && value.Truth(c.Value("recurse")):
		return nil, errors.New("recurse must be a list of user, group, mode, ignore_files, ignore_dirs and silent")
	case f.recurses("ignore_files") && f.recurses("ignore_dirs"):
		return nil, errors.New("recurse cannot hold both ignore_files and ignore_dirs")
	case f.recurses("user") && runtime.GOOS == "windows":
		return nil, errors.New("brine does not implement user in recurse on Windows")
	case c.Has("max_depth") && c.Bool("clean"):
		return nil, errors.New("max_depth and clean cannot be combined")
	}
	return f, cmp.Or(permsErr, err, requireOwners(c, perms))
}

func (f *folder) recurses(word string) bool { return slices.Contains(f.recurse, word) }

// planCreation makes the folder in place of obstacle, which is nil if nothing is there.
func (f *folder) planCreation(obstacle fs.FileInfo) (state.Plan, error) {
	creation := step{will: fmt.Sprintf("The directory %s is set to be created", f.path), did: fmt.Sprintf("Directory %s created", f.path), predicted: value.NewDict(), made: value.NewDict()}
	makeWay := func() error { return ensureParent(f.c, f.path, f.perms) }
	kind := "Symlink"
	if !fileops.IsLink(obstacle) || fileops.IsFile(f.path) {
		kind = "File"
	}
	switch {
	case obstacle == nil:
	case f.c.Has("backupname"):
		backup, err := backupPath(f.c, f.path)
		if err != nil {
			return state.Plan{}, err
		}
		makeWay = func() error { return setAside(f.c, f.path, backup) }
	case f.c.Bool("force"):
		creation.predicted.Set("forced", value.Str(kind+" would be forcibly replaced"))
		creation.made.Set("forced", value.Str(kind+" was forcibly replaced"))
		makeWay = func() error { return os.Remove(f.path) }
	default:
		return refuse("%s exists and is not a directory: set force or backupname to replace it", f.path)
	}
	creation.predicted.Set(f.path, change("directory", "new"))
	creation.made.Set(f.path, change("directory", "new"))
	return creation.by(func() error {
		if err := makeWay(); err != nil {
			return err
		}
		return fileops.MakeDirs(f.path, f.perms)
	})
}

func (f *folder) planUpkeep(top fs.FileInfo) (state.Plan, error) {
	fixes, err := f.fixes(top)
	var strays []string
	if err == nil && f.c.Bool("clean") {
		strays, err = findStrays(f.c, f.path, nil)
	}
	if err != nil || len(fixes)+len(strays) == 0 {
		return state.Unchanged(fmt.Sprintf("The directory %s is in the correct state", f.path)), err
	}
	predicted := value.NewDict()
	for _, fix := range fixes {
		predicted.Set(fix.path, fix.changes)
	}
	for _, stray := range strays {
		predicted.Set(stray, change("removed", "Removed due to clean"))
	}
	return state.Change(fmt.Sprintf("The directory %s is set to be changed", f.path), predicted, func() (state.Report, error) {
		return f.upkeep(fixes, strays, predicted)
	}), nil
}

func (f *folder) upkeep(fixes []fix, strays []string, predicted *value.Dict) (state.Report, error) {
	changes := predicted.Copy()
	if f.recurses("silent") {
		changes = change("recursion", "Changes silenced")
	}
	var failures []error
	for _, fix := range fixes {
		path := fix.path
		if f.c.Bool("follow_symlinks") {
			path = fileops.RealPath(path)
		}
		if err := fix.perms.Apply(path); err != nil {
			if changes.Delete(value.Str(fix.path)); !errors.Is(err, fs.ErrNotExist) {
				failures = append(failures, err)
			}
		} else if fix.path != f.path || !f.recurses("silent") {
			changes.Update(fix.changes)
		}
	}
	failures = append(failures, removeStrays(strays, changes))
	if f.recurses("user") && !f.perms.User.Given() || f.recurses("group") && !f.perms.Group.Given() {
		failures = append(failures, errors.New("recurse names user or group, but that argument is not set"))
	}
	return state.Done(fmt.Sprintf("Directory %s updated", f.path), changes), errors.Join(failures...)
}

func (f *folder) fixes(top fs.FileInfo) ([]fix, error) {
	var fixes []fix
	review := func(path string, info fs.FileInfo, perms fileops.Perms) {
		if fileops.IsLink(info) && f.c.Bool("follow_symlinks") {
			var err error
			if info, err = os.Stat(path); err != nil {
				return // it leads nowhere
			}
		}
		if changes := perms.Changes(info); changes.Len() > 0 {
			fixes = append(fixes, fix{path, perms, changes})
		}
	}
	if !f.c.Bool("children_only") {
		review(f.path, top, f.perms)
	}
	var forDirs, forFiles fileops.Perms
	if f.recurses("user") {
		forDirs.User, forFiles.User = f.perms.User, f.perms.User
	}
	if f.recurses("group") {
		forDirs.Group, forFiles.Group = f.perms.Group, f.perms.Group
	}
	if f.recurses("mode") {
		forDirs.Mode, forFiles.Mode = f.perms.Mode, f.fileMode
	}
	if len(f.recurse) == 0 {
		return fixes, nil
	}
	err := fileops.Walk(f.c.Ctx, f.path, func(path string, info fs.FileInfo, depth int) error {
		switch isDir := info.IsDir() || fileops.IsLink(info) && fileops.IsDir(path); {
		case isDir && f.c.Has("max_depth") && depth > f.c.Int("max_depth"):
			return fs.SkipDir
		case isDir && !f.recurses("ignore_dirs"):
			review(path, info, forDirs)
		case !isDir && !f.recurses("ignore_files"):
			review(path, info, forFiles)
		}
		return nil
	})
	return fixes, err
}
