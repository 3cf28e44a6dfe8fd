package file

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/brinemesh/brine/internal/builtin/internal/access"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/fileops"
	"github.com/brinemesh/brine/internal/host/winacl"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/state"
)

var directoryStates = []state.Function{{
	Name: "file.directory", Plan: state.With(directory),
	Doc: "Keep a folder, and with recurse the owners and modes of all below it.",
}}

type directoryArgs struct {
	folderNameArg
	Owners
	Recurse  value.Value       `arg:"recurse=None" doc:"a list of what to keep below it too: user, group and mode; it may also hold ignore_files, ignore_dirs and silent"`
	MaxDepth function.Opt[int] `arg:"max_depth=None" doc:"how many levels of folders recurse enters"`
	DirMode  value.Value       `arg:"dir_mode=None" doc:"the mode of folders, in octal"`
	FileMode value.Value       `arg:"file_mode=None" doc:"the mode that recurse gives to files, if not that of folders"`
	makedirsArg
	cleanArgs
	ExcludePat     []string `arg:"exclude_pat=None" doc:"what clean spares: globs of paths below the folder, or after E@ regular expressions"`
	FollowSymlinks bool     `arg:"follow_symlinks=False" doc:"give the owners and mode to what a link leads to"`
	obstacleArgs
	AllowSymlink bool `arg:"allow_symlink=True" doc:"accept a link to a folder in its place"`
	ChildrenOnly bool `arg:"children_only=False" doc:"leave the owners and mode of the folder itself"`
	access.Args

	_    function.KeywordsOnly
	Mode value.Value `arg:"mode=None" doc:"another name for dir_mode"`
	ownerAlias
	beaconArgs
	_ function.IgnoredKeywords
}

func directory(c *state.Call, a directoryArgs) (state.Plan, error) {
	unixOnly := unixArgs{mode: a.Mode, group: a.Group, dirMode: a.DirMode, fileMode: a.FileMode}
	path, err := unixOnly.statePath(c, a.Name)
	if err != nil {
		return state.Plan{}, err
	}
	f, err := newWantedFolder(c, a, filepath.Clean(path))
	if err != nil {
		return state.Plan{}, err
	}

	plan, err := f.plan(c)
	if err != nil {
		return state.Plan{}, err
	}
	wantedAccess, err := a.Wanted(winacl.Folder, a.Or(a.Owner).User)
	if err != nil {
		return state.Plan{}, err
	}
	return access.Add(plan, wantedAccess, path, fileops.Exists(path))
}

// wantedFolder is what file.directory asks for.
type wantedFolder struct {
	args     directoryArgs
	path     string
	perms    fileops.Perms
	fileMode fileops.Mode
	// recurse holds the words of the argument of that name.
	recurse []string
}

func newWantedFolder(c *state.Call, a directoryArgs, path string) (*wantedFolder, error) {
	f := &wantedFolder{args: a, path: path, recurse: textsOf(a.Recurse)}
	if err := f.checkRecursion(); err != nil {
		return nil, err
	}

	mode := a.Mode
	if !value.IsNone(a.DirMode) {
		mode = exceptOnWindows(a.DirMode)
	}
	// On Windows, the user stands in for win_owner.
	perms, err := statePerms(c, Owners{exceptOnWindows(a.Or(a.Owner).User), a.Group}, mode)
	if err != nil {
		return nil, err
	}
	fileMode, err := fileops.ParseMode(a.FileMode)
	if err != nil {
		return nil, err
	}

	f.perms, f.fileMode = perms, cmp.Or(fileMode, perms.Mode)
	return f, nil
}

func (f *wantedFolder) checkRecursion() error {
	_, isList := value.Sequence(f.args.Recurse)
	isUnknown := func(word string) bool {
		return !slices.Contains([]string{"user", "group", "mode", "ignore_files", "ignore_dirs", "silent"}, word)
	}

	switch {
	case len(f.recurse) > 0 && (!isList || slices.ContainsFunc(f.recurse, isUnknown)):
		return errors.New("recurse must be a list of user, group, mode, ignore_files, ignore_dirs and silent")
	case f.recurses("ignore_files") && f.recurses("ignore_dirs"):
		return errors.New("recurse cannot hold both ignore_files and ignore_dirs")
	case f.recurses("user") && runtime.GOOS == "windows":
		return errors.New("brine does not implement user in recurse on Windows")
	case f.args.MaxDepth.Set && f.args.Clean:
		return errors.New("max_depth and clean cannot be combined")
	}
	return nil
}

func (f *wantedFolder) recurses(word string) bool { return slices.Contains(f.recurse, word) }

func (f *wantedFolder) plan(c *state.Call) (state.Plan, error) {
	old, err := fileops.Look(f.path)
	if err != nil {
		return state.Plan{}, err
	}

	acceptsLink := f.args.AllowSymlink && !f.args.Force
	if old != nil && fileops.IsDir(f.path) && (old.IsDir() || acceptsLink) {
		return f.planUpdate(c, old)
	}
	return f.planCreation(c, old)
}

// planCreation makes the folder in place of obstacle, which is nil if nothing is there.
func (f *wantedFolder) planCreation(c *state.Call, obstacle fs.FileInfo) (state.Plan, error) {
	creation := step{
		will: fmt.Sprintf("The directory %s is set to be created", f.path), predicted: value.NewDict(),
		did: fmt.Sprintf("Directory %s created", f.path), made: value.NewDict(),
	}
	create := func() error { return fileops.MakeDirs(f.path, f.perms) }

	var apply func() error
	switch {
	case obstacle == nil:
		apply = func() error {
			if err := f.args.ensureParent(f.path, f.perms); err != nil {
				return err
			}
			return create()
		}

	case f.args.Backupname.Set:
		backup, err := f.args.backupPath(c, f.path)
		if err != nil {
			return state.Plan{}, err
		}

		apply = func() error {
			if err := moveOver(c.Ctx, f.path, backup); err != nil {
				return err
			}
			return create()
		}

	case f.args.Force:
		kind := "Symlink"
		if !fileops.IsLink(obstacle) || fileops.IsFile(f.path) {
			kind = "File"
		}
		creation.predicted.Set("forced", value.Str(kind+" would be forcibly replaced"))
		creation.made.Set("forced", value.Str(kind+" was forcibly replaced"))
		apply = func() error { return fileops.WithSetAside(f.path, create) }

	default:
		return refuse("%s exists and is not a directory: set force or backupname to replace it", f.path)
	}

	creation.predicted.Set(f.path, change("directory", "new"))
	creation.made.Set(f.path, change("directory", "new"))
	return creation.by(apply)
}

// planUpdate plans for a folder that exists. top describes it, or the link that leads to it.
func (f *wantedFolder) planUpdate(c *state.Call, top fs.FileInfo) (state.Plan, error) {
	fixes, err := f.fixes(c.Ctx, top)
	if err != nil {
		return state.Plan{}, err
	}
	strays, err := f.args.findStrays(c, f.path, f.args.ExcludePat, nil)
	if err != nil {
		return state.Plan{}, err
	}
	if len(fixes)+len(strays) == 0 {
		return unchanged("The directory %s is in the correct state", f.path)
	}

	predicted := value.NewDict()
	for _, fix := range fixes {
		predicted.Set(fix.path, fix.changes)
	}
	for _, stray := range strays {
		predicted.Set(stray, change("removed", "Removed due to clean"))
	}

	comment := fmt.Sprintf("The directory %s is set to be changed", f.path)
	return state.Change(comment, predicted, func() (state.Report, error) {
		return f.update(fixes, strays, predicted)
	}), nil
}

func (f *wantedFolder) update(fixes []permsFix, strays []string, predicted *value.Dict) (state.Report, error) {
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
	// A file that has gone since the plan was made needs no fix.
	failures = slices.DeleteFunc(failures, func(err error) bool { return errors.Is(err, fs.ErrNotExist) })

	failures = append(failures, removeStrays(strays, changes))

	lacksUser := f.recurses("user") && !f.perms.User.Given()
	lacksGroup := f.recurses("group") && !f.perms.Group.Given()
	if lacksUser || lacksGroup {
		failures = append(failures, errors.New("recurse names user or group, but that argument is not set"))
	}
	return state.Done(fmt.Sprintf("Directory %s updated", f.path), changes), errors.Join(failures...)
}
