package file

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/fileops"
	"github.com/brinemesh/brine/internal/lang/value"
)

const statParams = "path:str, follow_symlinks:bool=True"

var statFunctions = []function.Function{
	{Name: "file.stats", Params: "path:str, hash_type:str=None, follow_symlinks:bool=True", ReadOnly: true, OldRun: stats, Doc: "Return a file's type, owners, mode, size and times."},
	{Name: "file.lstat", Params: "path:str", ReadOnly: true, OldRun: lstat, Doc: "Return the raw status of a file or link, or nothing if it is missing."},
	{Name: "file.get_user", Params: statParams, ReadOnly: true, OldRun: statField("user"), Doc: "Return the name of a file's owner."},
	{Name: "file.get_group", Params: statParams, ReadOnly: true, OldRun: statField("group"), Doc: "Return the name of a file's group."},
	{Name: "file.get_uid", Params: statParams, ReadOnly: true, OldRun: statField("uid"), Doc: "Return the id of a file's owner."},
	{Name: "file.get_gid", Params: statParams, ReadOnly: true, OldRun: statField("gid"), Doc: "Return the id of a file's group."},
	{Name: "file.get_mode", Params: statParams, ReadOnly: true, OldRun: statField("mode"), Doc: "Return a file's mode as four octal digits."},
	{Name: "file.diskusage", Params: "path:str", ReadOnly: true, OldRun: diskusage, Doc: "Return the size in bytes of a file, or of all the files below a folder."},
}

// fileKind names a type of file for file.stats and for file.find.
type fileKind struct{ name, letter string }

func kindOf(info fs.FileInfo) fileKind {
	switch info.Mode().Type() {
	case fs.ModeDir:
		return fileKind{"dir", "d"}
	case fs.ModeSymlink:
		return fileKind{"link", "l"}
	case fs.ModeDevice | fs.ModeCharDevice:
		return fileKind{"char", "c"}
	case fs.ModeDevice:
		return fileKind{"block", "b"}
	case fs.ModeNamedPipe:
		return fileKind{"pipe", "p"}
	case fs.ModeSocket:
		return fileKind{"socket", "s"}
	}
	return fileKind{"file", "f"}
}

func seconds(t time.Time) value.Value {
	return value.Float(float64(t.Unix()) + float64(t.Nanosecond())*1e-9)
}

var errNotFound = errors.New("path not found")

// status describes what path leads to, or else the link itself.
func status(path string, follow bool) (fs.FileInfo, error) {
	if follow {
		if info, err := os.Stat(path); err == nil {
			return info, nil
		}
	}
	info, err := fileops.Look(path)
	if info == nil && err == nil {
		err = fmt.Errorf("%w: %s", errNotFound, path)
	}
	return info, err
}

func describe(c *function.Call, info fs.FileInfo) *value.Dict {
	details := fileops.DetailsOf(info)
	return value.NewDict().Set("inode", value.Int(details.Inode)).Set("uid", value.Int(details.UID)).Set("gid", value.Int(details.GID)).
		Set("group", fileops.Groups.Name(c.Ctx, details.GID)).Set("user", fileops.Users.Name(c.Ctx, details.UID)).
		Set("atime", seconds(details.Accessed)).Set("mtime", seconds(info.ModTime())).Set("ctime", seconds(details.Changed)).
		Set("size", value.Int(info.Size())).Set("mode", value.Str(fileops.ModeOf(info.Mode()).String()))
}

func stats(c *function.Call) (value.Value, error) {
	path := Path(c, "path")
	info, err := status(path, c.Bool("follow_symlinks"))
	if err != nil {
		return nil, err
	}
	all := describe(c, info)
	if algorithm := c.Str("hash_type"); algorithm != "" {
		sum, err := HashFile(path, algorithm)
		if err != nil {
			return nil, err
		}
		all.Set("sum", value.Str(sum))
	}
	return all.Set("type", value.Str(kindOf(info).name)).Set("target", value.Str(fileops.RealPath(path))), nil
}

func statField(name string) runner {
	return func(c *function.Call) (value.Value, error) {
		info, err := status(Path(c, "path"), c.Bool("follow_symlinks"))
		if err != nil {
			return nil, err
		}
		return describe(c, info).At(name), nil
	}
}

func lstat(c *function.Call) (value.Value, error) {
	path, err := AbsolutePath(c, "path")
	if err != nil {
		return nil, err
	}
	info, err := fileops.Look(path)
	if info == nil {
		return value.NewDict(), err
	}
	details := fileops.DetailsOf(info)
	return value.NewDict().Set("st_atime", seconds(details.Accessed)).Set("st_ctime", seconds(details.Changed)).
		Set("st_gid", value.Int(details.GID)).Set("st_mode", value.Int(details.RawMode)).Set("st_mtime", seconds(info.ModTime())).
		Set("st_nlink", value.Int(details.Links)).Set("st_size", value.Int(info.Size())).Set("st_uid", value.Int(details.UID)), nil
}

func diskusage(c *function.Call) (value.Value, error) {
	var total int64
	counted := map[uint64]bool{}
	count := func(path string, _ fs.FileInfo, _ int) error {
		if info, err := os.Stat(path); err == nil && !info.IsDir() {
			if inode := fileops.DetailsOf(info).Inode; inode == 0 || !counted[inode] {
				total, counted[inode] = total+info.Size(), true
			}
		}
		return nil
	}
	path := Path(c, "path")
	err := count(path, nil, 0)
	if fileops.IsDir(path) {
		err = fileops.Walk(c.Ctx, path, count)
	}
	return value.Int(total), err
}
