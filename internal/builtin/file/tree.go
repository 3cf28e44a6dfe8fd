package file

import (
	"cmp"
	"fmt"
	"io/fs"
	"math"
	"path/filepath"
	"syscall"
	"time"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/fileops"
	"github.com/brinemesh/brine/internal/lang/value"
)

var treeFunctions = []function.Function{
	{Name: "file.mkdir", Params: "dir_path:str, user=None, group=None, mode=None", OldRun: mkdir, Doc: "Make a folder and its missing parents."},
	{Name: "file.makedirs", Params: "path:str, user=None, group=None, mode=None", OldRun: makedirs, Doc: "Make the folder that would hold a path."},
	{Name: "file.makedirs_perms", Params: "name:str, user=None, group=None, mode='0755'", OldRun: makedirsPerms, Doc: "Make a new folder and its missing parents, each with the given owners and mode."},
	{Name: "file.touch", Params: "name:str, atime:float=None, mtime:float=None", OldRun: touch, Doc: "Set a file's times, and make it if it is missing."},
	{Name: "file.remove", Params: "path:str, *, ~force=False(what is read-only is removed in any case), **kwargs", OldRun: remove, Doc: "Remove a file, a link or a whole tree, and report whether it was there."},
	{Name: "file.rmdir", Params: "path:str, recurse:bool=False, verbose:bool=False, older_than:int=None", OldRun: rmdir, Doc: "Remove an empty folder, and with recurse the empty ones below it."},
	{Name: "file.copy", Params: "src:str, dst:str, recurse:bool=False, remove_existing:bool=False", OldRun: copyPath, Doc: "Copy a file, or with recurse a tree, keeping its owners and mode."},
	{Name: "file.rename", Params: "src:str, dst:str", OldRun: rename, Doc: "Rename a file or folder within one file system."},
	{Name: "file.move", Params: "src:str, dst:str, disallow_copy_and_unlink:bool=False", OldRun: move, Doc: "Move a file or folder, into dst if that is a folder."},
	{Name: "file.symlink", Params: "src:str, path:str, force:bool=False, atomic:bool=False", OldRun: symlink, Doc: "Make path a symbolic link to src."},
	{Name: "file.link", Params: "src:str, path:str", OldRun: link, Doc: "Make path a hard link to src."},
}

func makeFolder(c *function.Call, path string) error {
	perms, err := Perms(c, "mode")
	if err != nil {
		return err
	}
	return fileops.MakeDirs(path, perms)
}

func mkdir(c *function.Call) (value.Value, error) {
	return succeeded(makeFolder(c, Path(c, "dir_path")))
}

func makedirs(c *function.Call) (value.Value, error) {
	dir := filepath.Dir(Path(c, "path"))
	if fileops.IsDir(dir) {
		return value.Str(fmt.Sprintf("Directory '%s' already exists", dir)), nil
	}
	return value.None, makeFolder(c, dir)
}

func makedirsPerms(c *function.Call) (value.Value, error) {
	return value.None, makeFolder(c, Path(c, "name"))
}

// Time returns an argument that counts seconds since 1970, or else the present.
func Time(c *function.Call, name string) time.Time {
	if !c.Has(name) {
		return time.Now()
	}
	whole, fraction := math.Modf(c.Float(name))
	return time.Unix(int64(whole), int64(fraction*1e9))
}

func touch(c *function.Call) (value.Value, error) {
	return succeeded(fileops.Touch(Path(c, "name"), Time(c, "atime"), Time(c, "mtime")))
}

func remove(c *function.Call) (value.Value, error) {
	path, err := AbsolutePath(c, "path")
	if err != nil {
		return nil, err
	}
	if info, err := fileops.Look(path); info == nil {
		return value.False, err
	}
	return succeeded(fileops.Remove(path))
}

// Cutoff returns the time that the argument older_than, in days, stands for. It is zero for none.
func Cutoff(c *function.Call) time.Time {
	if days := c.Int("older_than"); days > 0 {
		return time.Now().AddDate(0, 0, -days)
	}
	return time.Time{}
}

// PruningReport returns the folders that went, and the errors of those that stay.
func PruningReport(pruning fileops.Pruning) *value.Dict {
	failed := value.NewList()
	for _, failure := range pruning.Failed {
		failed.Append(value.StrList(failure[:]))
	}
	return value.NewDict().Set("deleted", value.StrList(pruning.Deleted)).Set("errors", failed)
}

func rmdir(c *function.Call) (value.Value, error) {
	path, err := AbsolutePath(c, "path")
	if err != nil {
		return nil, err
	}
	if info, err := fileops.LookBehind(path); info == nil || !info.IsDir() {
		return nil, cmp.Or(err, fmt.Errorf("%s is not a folder", path))
	}
	pruning := fileops.Prune(path, c.Bool("recurse"), Cutoff(c), false)
	result := value.Bool(len(pruning.Failed) == 0 && (c.Bool("recurse") || len(pruning.Deleted) > 0))
	if c.Bool("verbose") {
		return PruningReport(pruning).Set("result", result), nil
	}
	return result, nil
}

func copyPath(c *function.Call) (value.Value, error) {
	src, err := AbsolutePath(c, "src")
	if err != nil {
		return nil, err
	}
	dst, err := fileops.Resolve(Path(c, "dst"))
	if err != nil {
		return nil, err
	}

	copyTo := func(path string) error { return fileops.CopyTree(c.Ctx, src, path, fileops.Attainable) }
	switch info, err := fileops.Stat(src); {
	case err != nil:
		return nil, err
	case !info.IsDir() && fileops.IsDir(dst):
		return nil, fmt.Errorf("%s is a folder: give the path of the copy itself", dst)
	case !info.IsDir():
		return succeeded(fileops.CopyFileAs(src, dst, fileops.Attainable(info)))
	case !c.Bool("recurse"):
		return nil, function.BadArgument("copying a folder takes recurse=True")
	case c.Bool("remove_existing") && fileops.Exists(dst):
		if err := fileops.Spare(src, dst); err != nil {
			return nil, err
		}
		return succeeded(fileops.Supplant(dst, copyTo))
	}
	return succeeded(copyTo(dst))
}

func rename(c *function.Call) (value.Value, error) {
	src, err := AbsolutePath(c, "src")
	if err != nil {
		return nil, err
	}
	return succeeded(fileops.Rename(src, Path(c, "dst")))
}

func move(c *function.Call) (value.Value, error) {
	if c.Bool("disallow_copy_and_unlink") {
		return rename(c)
	}
	src, srcErr := AbsolutePath(c, "src")
	dst, err := AbsolutePath(c, "dst")
	if err = cmp.Or(srcErr, err); err != nil {
		return nil, err
	}
	target := dst
	if fileops.IsDir(dst) {
		if target = filepath.Join(dst, filepath.Base(src)); fileops.Exists(target) {
			return nil, &fs.PathError{Op: "move to", Path: target, Err: fs.ErrExist}
		}
	}
	return outcome(value.True, fmt.Sprintf("'%s' moved to '%s'", src, dst)), fileops.Move(c.Ctx, src, target)
}

// LeadsTo reports whether path is a symbolic link with that target.
func LeadsTo(path, target string) bool {
	current, err := fileops.Readlink(path)
	return err == nil && filepath.Clean(current) == filepath.Clean(target)
}

// requireFree fails if anything has a name.
func requireFree(path string) error {
	taken, err := fileops.Look(path)
	if taken != nil {
		return &fs.PathError{Op: "link", Path: path, Err: syscall.EEXIST}
	}
	return err
}

func symlink(c *function.Call) (value.Value, error) {
	target := c.Str("src")
	path, err := AbsolutePath(c, "path")
	if err != nil || LeadsTo(path, target) {
		return succeeded(err)
	}

	if c.Bool("force") || c.Bool("atomic") {
		err = fileops.Spare(fileops.TargetPath(path, target), path)
	} else {
		err = requireFree(path)
	}
	if err != nil {
		return nil, err
	}
	return succeeded(fileops.Symlink(target, path))
}

func link(c *function.Call) (value.Value, error) {
	src, err := AbsolutePath(c, "src")
	path := Path(c, "path")
	if err = cmp.Or(err, requireFree(path)); err != nil {
		return nil, err
	}
	return succeeded(fileops.Hardlink(src, path))
}
