package file

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/fileops"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/state"
)

var copyFunctions = []function.Function{
	{Name: "file.copy", Run: function.With(copyPath), Doc: "Copy a file or a tree, keeping its owners and mode."},
	{Name: "file.rename", Run: function.With(rename), Doc: "Rename a file or folder within one file system."},
	{Name: "file.move", Run: function.With(move), Doc: "Move a file or folder, into dst if that is a folder."},
}

var copyStates = []state.Function{
	{
		Name: "file.copy", Plan: state.With(copyState),
		Doc: "Copy a local file or tree, unless the copy exists and force is not set.",
	},
	{Name: "file.rename", Plan: state.With(renameState), Doc: "Move a local file or tree, if it is still at source."},
}

type srcDstArgs struct {
	Src string `arg:"src" doc:"the absolute path of the file or folder"`
	Dst string `arg:"dst" doc:"where it goes"`
}

type copyArgs struct {
	srcDstArgs
	Recurse        bool `arg:"recurse=False" doc:"allow src to be a folder"`
	RemoveExisting bool `arg:"remove_existing=False" doc:"replace a folder at dst, and do not add to it"`
}

func copyPath(c *function.Call, a copyArgs) (value.Value, error) {
	src, err := Absolute(c.Ctx, "src", a.Src)
	if err != nil {
		return nil, err
	}
	dst, err := fileops.Resolve(expand(c, a.Dst))
	if err != nil {
		return nil, err
	}
	info, err := fileops.Stat(src)
	if err != nil {
		return nil, err
	}

	copyTree := func(path string) error { return fileops.CopyTree(c.Ctx, src, path, fileops.PermsForCopy) }
	switch {
	case !info.IsDir() && fileops.IsDir(dst):
		return nil, fmt.Errorf("%s is a folder: give the path of the copy itself", dst)
	case !info.IsDir():
		return succeeded(fileops.CopyFileAs(src, dst, fileops.PermsForCopy(info)))
	case !a.Recurse:
		return nil, function.BadArgument("copying a folder takes recurse=True")
	case a.RemoveExisting && fileops.Exists(dst):
		if err := fileops.CheckSurvives(src, dst); err != nil {
			return nil, err
		}
		return succeeded(fileops.BuildAndReplace(dst, copyTree))
	}
	return succeeded(copyTree(dst))
}

func rename(c *function.Call, a srcDstArgs) (value.Value, error) {
	src, err := Absolute(c.Ctx, "src", a.Src)
	if err != nil {
		return nil, err
	}
	return succeeded(fileops.Rename(src, expand(c, a.Dst)))
}

type renameOnlyArg struct {
	RenameOnly bool `arg:"disallow_copy_and_unlink=False" doc:"fail rather than move something to another file system by copying it"`
}

// moveOver moves what is at path to destination, in place of anything there.
func (a renameOnlyArg) moveOver(ctx context.Context, path, destination string) error {
	return fileops.PutOver(destination, func() error {
		if a.RenameOnly {
			return fileops.Rename(path, destination)
		}
		return fileops.Move(ctx, path, destination)
	})
}

// moveOver is the method of that name, where copying is allowed.
func moveOver(ctx context.Context, path, destination string) error {
	return renameOnlyArg{}.moveOver(ctx, path, destination)
}

type moveArgs struct {
	srcDstArgs
	renameOnlyArg
}

func move(c *function.Call, a moveArgs) (value.Value, error) {
	if a.RenameOnly {
		return rename(c, a.srcDstArgs)
	}

	src, err := Absolute(c.Ctx, "src", a.Src)
	if err != nil {
		return nil, err
	}
	dst, err := Absolute(c.Ctx, "dst", a.Dst)
	if err != nil {
		return nil, err
	}

	target := dst
	if fileops.IsDir(dst) {
		target = filepath.Join(dst, filepath.Base(src))
		if fileops.Exists(target) {
			return nil, &fs.PathError{Op: "move to", Path: target, Err: fs.ErrExist}
		}
	}

	if err := fileops.Move(c.Ctx, src, target); err != nil {
		return nil, err
	}
	return outcome(value.True, fmt.Sprintf("'%s' moved to '%s'", src, dst)), nil
}

const keptTarget = `The target file "%s" exists and will not be overwritten`

// transferArgs are those that the states file.copy and file.rename share.
type transferArgs struct {
	Name   string `arg:"name" doc:"the absolute path to which it goes"`
	Source string `arg:"source" doc:"the local file or folder"`
	Force  bool   `arg:"force=False" doc:"replace what is at name"`
	makedirsArg
}

type copyStateArgs struct {
	transferArgs
	Preserve bool `arg:"preserve=False" doc:"keep the source's owners and mode, whatever user, group and mode say"`
	Owners
	Mode    value.Value `arg:"mode=None" doc:"the copy's mode in octal, if not that of the source"`
	DirMode value.Value `arg:"dir_mode=None" doc:"the mode of the folders that makedirs makes; else it follows from the copy's"`
	Subdir  bool        `arg:"subdir=False" doc:"if name is a folder, put the copy inside it"`

	_ function.KeywordsOnly
	ownerAlias
	_ function.IgnoredKeywords
}

func copyState(c *state.Call, a copyStateArgs) (state.Plan, error) {
	path, err := unixArgs{mode: a.Mode, group: a.Group, dirMode: a.DirMode}.statePath(c, a.Name)
	if err != nil {
		return state.Plan{}, err
	}
	source := expand(&c.Call, a.Source)
	original, err := fileops.Stat(source)
	if err != nil {
		return refuse("the source: %w", err)
	}

	permsFor, err := a.permsOfCopies(c, original)
	if err != nil {
		return state.Plan{}, err
	}
	dirMode, err := fileops.ParseMode(a.DirMode)
	if err != nil {
		return state.Plan{}, err
	}

	if a.Subdir && fileops.IsDir(path) {
		path = filepath.Join(path, filepath.Base(source))
	}
	if taken, err := fileops.Look(path); err != nil || taken != nil && !a.Force {
		return state.Unchanged(fmt.Sprintf(keptTarget, path)), err
	}
	if err := checkDestination(source, path, original); err != nil {
		return state.Plan{}, err
	}

	perms := permsFor(original)
	copying := step{
		will: fmt.Sprintf(`File "%s" is set to be copied to "%s"`, source, path),
		did:  fmt.Sprintf(`Copied "%s" to "%s"`, source, path),
		made: change(path, source),
	}
	if !a.Preserve {
		copying.made.Update(perms.ChangesFromOurs(fileops.ModeOf(original.Mode())))
	}

	return copying.by(func() error {
		path := filepath.Clean(path)
		if err := a.ensureParent(path, perms.WithMode(cmp.Or(dirMode, perms.Mode.ForFolder()))); err != nil {
			return err
		}

		return fileops.BuildAndReplace(path, func(temp string) error {
			if original.IsDir() {
				return fileops.CopyTree(c.Ctx, source, temp, permsFor)
			}
			return fileops.CopyFileAs(source, temp, perms)
		})
	})
}

// permsOfCopies returns what gives the owners and mode for the copy of original, or of anything below it.
func (a copyStateArgs) permsOfCopies(c *state.Call, original fs.FileInfo) (func(fs.FileInfo) fileops.Perms, error) {
	asked, err := a.Or(a.Owner).Perms(c.Ctx, a.Mode)
	if err != nil {
		return nil, err
	}
	if a.Preserve {
		return fileops.PermsForCopy, nil
	}

	if err := requireOwners(c, asked); err != nil {
		return nil, err
	}
	asked, err = asked.WithDefaultOwners(c.Ctx)
	if err != nil {
		return nil, err
	}

	return func(info fs.FileInfo) fileops.Perms {
		if asked.Mode != 0 && os.SameFile(info, original) {
			return asked
		}
		return asked.ForCopyOf(info)
	}, nil
}

// checkDestination fails if a copy or a move to path would remove its own source, or end up inside it.
func checkDestination(source, path string, original fs.FileInfo) error {
	if err := fileops.CheckSurvives(source, path); err != nil {
		return err
	}

	parent := filepath.Dir(filepath.Clean(path))
	if original.IsDir() && fileops.Within(fileops.RealPath(source), fileops.RealPath(parent)) {
		return fmt.Errorf("cannot put %s into itself", source)
	}
	return nil
}

type renameStateArgs struct {
	transferArgs
	_ function.IgnoredKeywords
}

func renameState(c *state.Call, a renameStateArgs) (state.Plan, error) {
	path := fileops.ExpandVars(expand(&c.Call, a.Name))
	source := fileops.ExpandVars(expand(&c.Call, a.Source))
	if !filepath.IsAbs(path) {
		return refuse("the name '%s' is not an absolute path", path)
	}

	original, err := fileops.Look(source)
	if original == nil {
		return state.Unchanged(fmt.Sprintf(`Source file "%s" has already been moved out of place`, source)), err
	}
	if taken, err := fileops.Look(path); err != nil || taken != nil && !a.Force {
		return state.Unchanged(fmt.Sprintf(keptTarget, path)), err
	}
	if err := checkDestination(source, path, original); err != nil {
		return state.Plan{}, err
	}

	moving := step{
		will: fmt.Sprintf(`File "%s" is set to be moved to "%s"`, source, path),
		did:  fmt.Sprintf(`Moved "%s" to "%s"`, source, path),
		made: change(path, source),
	}
	return moving.by(func() error {
		path := filepath.Clean(path)
		if err := a.ensureParent(path, fileops.Perms{}); err != nil {
			return err
		}
		return moveOver(c.Ctx, source, path)
	})
}
