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

var statFunctions = []function.Function{
	{
		Name: "file.stats", Run: function.With(stats), ReadOnly: true,
		Doc: "Return a file's type, owners, mode, size and times.",
	},
	{
		Name: "file.lstat", Run: function.With(lstat), ReadOnly: true,
		Doc: "Return the raw status of a file or link, or nothing if it is missing.",
	},
	{Name: "file.get_user", Run: statField("user"), ReadOnly: true, Doc: "Return the name of a file's owner."},
	{Name: "file.get_group", Run: statField("group"), ReadOnly: true, Doc: "Return the name of a file's group."},
	{Name: "file.get_uid", Run: statField("uid"), ReadOnly: true, Doc: "Return the id of a file's owner."},
	{Name: "file.get_gid", Run: statField("gid"), ReadOnly: true, Doc: "Return the id of a file's group."},
	{Name: "file.get_mode", Run: statField("mode"), ReadOnly: true, Doc: "Return a file's mode as four octal digits."},
	{
		Name: "file.diskusage", Run: function.With(diskusage), ReadOnly: true,
		Doc: "Return the size in bytes of a file, or of all the files below a folder.",
	},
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
		return nil, fmt.Errorf("%w: %s", errNotFound, path)
	}
	return info, err
}

func describe(c *function.Call, info fs.FileInfo) *value.Dict {
	details := fileops.DetailsOf(info)
	return value.NewDict().
		Set("inode", value.Int(details.Inode)).
		Set("uid", value.Int(details.UID)).
		Set("gid", value.Int(details.GID)).
		Set("group", fileops.Groups.Name(c.Ctx, details.GID)).
		Set("user", fileops.Users.Name(c.Ctx, details.UID)).
		Set("atime", seconds(details.Accessed)).
		Set("mtime", seconds(info.ModTime())).
		Set("ctime", seconds(details.Changed)).
		Set("size", value.Int(info.Size())).
		Set("mode", value.Str(fileops.ModeOf(info.Mode()).String()))
}

type statsArgs struct {
	pathArgs
	HashType       string `arg:"hash_type=None" doc:"also return a digest of this type"`
	FollowSymlinks bool   `arg:"follow_symlinks=True" doc:"describe what a link leads to"`
}

func stats(c *function.Call, a statsArgs) (value.Value, error) {
	path := expand(c, a.Path)
	info, err := status(path, a.FollowSymlinks)
	if err != nil {
		return nil, err
	}

	all := describe(c, info)
	if a.HashType != "" {
		sum, err := hashFile(path, a.HashType)
		if err != nil {
			return nil, err
		}
		all.Set("sum", value.Str(sum))
	}
	return all.Set("type", value.Str(kindOf(info).name)).Set("target", value.Str(fileops.RealPath(path))), nil
}

// statField makes a function that returns one field of file.stats.
func statField(name string) function.Handler {
	return function.With(func(c *function.Call, a statsArgs) (value.Value, error) {
		info, err := status(expand(c, a.Path), a.FollowSymlinks)
		if err != nil {
			return nil, err
		}
		return describe(c, info).At(name), nil
	}, function.Without("hash_type"))
}

func lstat(c *function.Call, a absolutePathArg) (value.Value, error) {
	path, err := a.absolute(c)
	if err != nil {
		return nil, err
	}
	info, err := fileops.Look(path)
	if info == nil {
		return value.NewDict(), err
	}

	details := fileops.DetailsOf(info)
	return value.NewDict().
		Set("st_atime", seconds(details.Accessed)).
		Set("st_ctime", seconds(details.Changed)).
		Set("st_gid", value.Int(details.GID)).
		Set("st_mode", value.Int(details.RawMode)).
		Set("st_mtime", seconds(info.ModTime())).
		Set("st_nlink", value.Int(details.Links)).
		Set("st_size", value.Int(info.Size())).
		Set("st_uid", value.Int(details.UID)), nil
}

func diskusage(c *function.Call, a pathArgs) (value.Value, error) {
	var total int64
	counted := map[uint64]bool{}
	count := func(path string) {
		info, err := os.Stat(path)
		if err != nil || info.IsDir() {
			return
		}

		// A file with several names counts once.
		if inode := fileops.DetailsOf(info).Inode; inode == 0 || !counted[inode] {
			total += info.Size()
			counted[inode] = true
		}
	}

	path := expand(c, a.Path)
	if !fileops.IsDir(path) {
		count(path)
		return value.Int(total), nil
	}

	err := fileops.Walk(c.Ctx, path, func(path string, _ fs.FileInfo, _ int) error {
		count(path)
		return nil
	})
	return value.Int(total), err
}
