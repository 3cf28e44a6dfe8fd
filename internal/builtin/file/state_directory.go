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

	"github.com/brinemesh/brine/internal/host/fileops"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/state"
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
	// target is path, or what that leads to if it is a link to follow.
	path, target string
	perms        fileops.Perms
	changes      *value.Dict
	// info describes target.
	info fs.FileInfo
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
	perms, permsErr := Perms(&c.Call, modeParam)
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
	create := func() error { return fileops.MakeDirs(f.path, f.perms) }
	after := func(makeWay func() error) func() error {
		return func() error {
			if err := makeWay(); err != nil {
				return err
			}
			return create()
		}
	}

	apply := after(func() error { return ensureParent(f.c, f.path, f.perms) })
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
		apply = after(func() error { return setAside(f.c, f.path, backup) })
	case f.c.Bool("force"):
		creation.predicted.Set("forced", value.Str(kind+" would be forcibly replaced"))
		creation.made.Set("forced", value.Str(kind+" was forcibly replaced"))
		apply = func() error { return fileops.Instead(f.path, create) }
	default:
		return refuse("%s exists and is not a directory: set force or backupname to replace it", f.path)
	}
	creation.predicted.Set(f.path, change("directory", "new"))
	creation.made.Set(f.path, change("directory", "new"))
	return creation.by(apply)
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

	failures := applyFixes(fixes)
	for i, fix := range fixes {
		switch {
		case failures[i] != nil:
			changes.Delete(value.Str(fix.path))
		case fix.path != f.path || !f.recurses("silent"):
			changes.Update(fix.changes)
		}
	}
	failures = slices.DeleteFunc(failures, func(err error) bool { return errors.Is(err, fs.ErrNotExist) })

	failures = append(failures, removeStrays(strays, changes))
	if f.recurses("user") && !f.perms.User.Given() || f.recurses("group") && !f.perms.Group.Given() {
		failures = append(failures, errors.New("recurse names user or group, but that argument is not set"))
	}
	return state.Done(fmt.Sprintf("Directory %s updated", f.path), changes), errors.Join(failures...)
}

// applyFixes returns the error of each fix, or nil.
func applyFixes(fixes []fix) []error {
	namesByInode := map[uint64][]fs.FileInfo{}
	for _, fix := range fixes {
		details := fileops.DetailsOf(fix.info)
		if details.Links < 2 || fix.info.IsDir() || fix.path != fix.target {
			continue
		}
		if names := namesByInode[details.Inode]; names == nil || os.SameFile(names[0], fix.info) {
			namesByInode[details.Inode] = append(names, fix.info)
		}
	}

	// Children go first. Once a folder is the user's, a file in it with several names could be that user's hard link.
	failures := make([]error, len(fixes))
	for i, fix := range slices.Backward(fixes) {
		names := namesByInode[fileops.DetailsOf(fix.info).Inode]
		if names != nil && uint64(len(names)) == fileops.DetailsOf(names[0]).Links {
			failures[i] = fix.perms.ApplyToEnclosed(fix.target, names[0])
		} else {
			failures[i] = fix.perms.Apply(fix.target)
		}
	}
	return failures
}

// review adds the fix that a path needs, if any. With follow, that is for what a link leads to.
func review(fixes *[]fix, path string, info fs.FileInfo, perms fileops.Perms, follow bool) error {
	target := path
	if fileops.IsLink(info) && follow {
		if !fileops.Exists(path) {
			return nil // it leads nowhere
		}

		var err error
		if target, err = fileops.Resolve(path); err != nil {
			return err
		}
		if info, err = fileops.Stat(target); err != nil {
			return err
		}
	}

	if changes := perms.Changes(info); changes.Len() > 0 {
		*fixes = append(*fixes, fix{path, target, perms, changes, info})
	}
	return nil
}

func (f *folder) fixesOfTop(top fs.FileInfo) ([]fix, error) {
	var fixes []fix
	if f.c.Bool("children_only") {
		return nil, nil
	}
	if err := review(&fixes, f.path, top, f.perms, f.c.Bool("follow_symlinks")); err != nil {
		return nil, err
	}

	// A link that becomes a user's would lead nowhere any more, unless its folder became that user's too.
	if len(fixes) == 1 && fixes[0].target == f.path && fileops.IsLink(top) && fixes[0].changes.Has("user") {
		err := review(&fixes, f.path, top, fileops.Perms{User: f.perms.User}, true)
		slices.Reverse(fixes) // so that the link's own changes are the ones reported
		return fixes, err
	}
	return fixes, nil
}

func (f *folder) fixes(top fs.FileInfo) ([]fix, error) {
	fixes, err := f.fixesOfTop(top)
	if err != nil || len(f.recurse) == 0 {
		return fixes, err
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

	follow := f.c.Bool("follow_symlinks")
	err = fileops.Walk(f.c.Ctx, f.path, func(path string, info fs.FileInfo, depth int) error {
		switch isDir := info.IsDir() || fileops.IsLink(info) && fileops.IsDir(path); {
		case isDir && f.c.Has("max_depth") && depth > f.c.Int("max_depth"):
			return fs.SkipDir
		case isDir && !f.recurses("ignore_dirs"):
			return review(&fixes, path, info, forDirs, follow)
		case !isDir && !f.recurses("ignore_files"):
			return review(&fixes, path, info, forFiles, follow)
		}
		return nil
	})
	return fixes, err
}
