package file

import (
	"os"
	"path/filepath"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/fileops"
	"github.com/brinemesh/brine/internal/lang/value"
)

var pathFunctions = []function.Function{
	{Name: "file.dirname", Params: "path:str", ReadOnly: true, OldRun: onName(dirname), Doc: "Return a path without its last part."},
	{Name: "file.basename", Params: "path:str", ReadOnly: true, OldRun: onName(basename), Doc: "Return the last part of a path, which is empty after a slash."},
	{Name: "file.normpath", Params: "path:str", ReadOnly: true, OldRun: onName(filepath.Clean), Doc: "Return a path without its redundant parts."},
	{Name: "file.join", Params: "*args", ReadOnly: true, OldRun: join, Doc: "Join the parts of a path. An absolute part drops those before it."},
	{Name: "file.pardir", ReadOnly: true, OldRun: pardir, Doc: "Return the name of a parent folder, '..'."},
	{Name: "file.file_exists", Params: "path:str", ReadOnly: true, OldRun: asks(fileops.IsFile), Doc: "Report whether a path leads to a regular file."},
	{Name: "file.directory_exists", Params: "path:str", ReadOnly: true, OldRun: asks(fileops.IsDir), Doc: "Report whether a path leads to a folder."},
	{Name: "file.path_exists_glob", Params: "path:str", ReadOnly: true, OldRun: asks(anyMatch), Doc: "Report whether any path fits a pattern."},
	{Name: "file.is_link", Params: "path:str", ReadOnly: true, OldRun: asks(isLink), Doc: "Report whether a path is a symbolic link."},
	{Name: "file.is_hardlink", Params: "path:str", ReadOnly: true, OldRun: asks(isHardlink), Doc: "Report whether a file has more than one name."},
	{Name: "file.readlink", Params: "path:str, canonicalize:bool=False", ReadOnly: true, OldRun: readlink, Doc: "Return a link's target, or with canonicalize the real path behind it."},
	{Name: "file.readdir", Params: "path:str", ReadOnly: true, OldRun: readdir, Doc: "List the names in a folder, '.' and '..' first."},
}

func onName(derive func(string) string) runner {
	return func(c *function.Call) (value.Value, error) { return value.Str(derive(c.Str("path"))), nil }
}

func asks(holds func(path string) bool) runner {
	return func(c *function.Call) (value.Value, error) { return value.Bool(holds(Path(c, "path"))), nil }
}

func dirname(path string) string {
	dir, _ := filepath.Split(path)
	if bare := fileops.TrimSeparators(dir); len(bare) > len(filepath.VolumeName(dir)) {
		return bare
	}
	return dir
}

func basename(path string) string {
	_, name := filepath.Split(path)
	return name
}

func join(c *function.Call) (value.Value, error) {
	var joined string
	for _, arg := range c.Rest {
		switch part := value.Text(arg); {
		case joined == "" || filepath.IsAbs(part):
			joined = part
		case os.IsPathSeparator(joined[len(joined)-1]):
			joined += part
		default:
			joined += string(filepath.Separator) + part
		}
	}
	return value.Str(joined), nil
}

func pardir(*function.Call) (value.Value, error) { return value.Str(".."), nil }

func anyMatch(pattern string) bool { return len(fileops.Glob(pattern)) > 0 }

func isLink(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && fileops.IsLink(info)
}

func isHardlink(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && fileops.DetailsOf(info).Links > 1
}

func readlink(c *function.Call) (value.Value, error) {
	path := fileops.ExpandVars(Path(c, "path"))
	if !filepath.IsAbs(path) || !isLink(path) {
		return nil, function.BadArgument("argument 'path' must be the absolute path of a symbolic link")
	}
	if c.Bool("canonicalize") {
		return value.Str(fileops.RealPath(path)), nil
	}
	target, err := os.Readlink(path)
	return value.Str(target), err
}

func readdir(c *function.Call) (value.Value, error) {
	path, err := AbsolutePath(c, "path")
	if err != nil {
		return nil, err
	}
	entries, err := fileops.ReadDir(path)
	names := []string{".", ".."}
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return value.StrList(names), err
}
