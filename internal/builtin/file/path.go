package file

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/fileops"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/state"
)

var pathFunctions = []function.Function{
	{
		Name: "file.dirname", Run: onName(dirname), ReadOnly: true, Where: function.InAgent,
		Doc: "Return a path without its last part.",
	},
	{
		Name: "file.basename", Run: onName(basename), ReadOnly: true, Where: function.InAgent,
		Doc: "Return the last part of a path, which is empty after a slash.",
	},
	{
		Name: "file.normpath", Run: onName(filepath.Clean), ReadOnly: true, Where: function.InAgent,
		Doc: "Return a path without its redundant parts.",
	},
	{
		Name: "file.join", Run: function.With(join), ReadOnly: true, Where: function.InAgent,
		Doc: "Join the parts of a path. An absolute part drops those before it.",
	},
	{
		Name: "file.pardir", Run: function.Plain(pardir), ReadOnly: true, Where: function.InAgent,
		Doc: "Return the name of a parent folder, '..'.",
	},
	{
		Name: "file.file_exists", Run: testPath(fileops.IsFile), ReadOnly: true,
		Doc: "Report whether a path leads to a regular file.",
	},
	{
		Name: "file.directory_exists", Run: testPath(fileops.IsDir), ReadOnly: true,
		Doc: "Report whether a path leads to a folder.",
	},
	{
		Name: "file.path_exists_glob", Run: function.With(pathExistsGlob), ReadOnly: true,
		Doc: "Report whether any path fits a pattern.",
	},
	{Name: "file.is_link", Run: testPath(isLink), ReadOnly: true, Doc: "Report whether a path is a symbolic link."},
	{
		Name: "file.is_hardlink", Run: testPath(isHardlink), ReadOnly: true,
		Doc: "Report whether a file has more than one name.",
	},
	{Name: "file.readlink", Run: function.With(readlink), ReadOnly: true, Doc: "Return a link's target."},
	{
		Name: "file.readdir", Run: function.With(readdir), ReadOnly: true,
		Doc: "List the names in a folder, '.' and '..' first.",
	},
}

var pathStates = []state.Function{
	{Name: "file.exists", Plan: requirePresence(true), Doc: "Fail unless a path exists."},
	{Name: "file.missing", Plan: requirePresence(false), Doc: "Fail if a path exists."},
}

// onName makes a function that looks only at the text of a path.
func onName(derive func(string) string) function.Handler {
	return function.With(func(_ *function.Call, a pathArgs) (value.Value, error) {
		return value.Str(derive(a.Path)), nil
	})
}

// testPath makes a function that reports whether something holds for a path.
func testPath(holds func(path string) bool) function.Handler {
	return function.With(func(c *function.Call, a pathArgs) (value.Value, error) {
		return value.Bool(holds(expand(c, a.Path))), nil
	})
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

type joinArgs struct {
	Parts []string `arg:"*args" doc:"the parts"`
}

func join(_ *function.Call, a joinArgs) (value.Value, error) {
	var joined string
	for _, part := range a.Parts {
		switch {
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

type globArg struct {
	Path string `arg:"path" doc:"a path, which may hold a shell's wildcards"`
}

func pathExistsGlob(c *function.Call, a globArg) (value.Value, error) {
	return value.Bool(len(fileops.Glob(expand(c, a.Path))) > 0), nil
}

func isLink(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && fileops.IsLink(info)
}

func isHardlink(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && fileops.DetailsOf(info).Links > 1
}

// isRegular reports whether path leads to a regular file. Unlike [fileops.IsFile], it fails if it cannot tell.
func isRegular(path string) (bool, error) {
	info, err := fileops.LookBehind(path)
	return info != nil && info.Mode().IsRegular(), err
}

type readlinkArgs struct {
	Path         string `arg:"path" doc:"the link's absolute path"`
	Canonicalize bool   `arg:"canonicalize=False" doc:"follow every link, and return the real path"`
}

func readlink(c *function.Call, a readlinkArgs) (value.Value, error) {
	path := fileops.ExpandVars(expand(c, a.Path))
	if !filepath.IsAbs(path) || !isLink(path) {
		return nil, function.BadArgument("argument 'path' must be the absolute path of a symbolic link")
	}

	if a.Canonicalize {
		return value.Str(fileops.RealPath(path)), nil
	}
	target, err := os.Readlink(path)
	return value.Str(target), err
}

func readdir(c *function.Call, a absolutePathArg) (value.Value, error) {
	path, err := a.absolute(c)
	if err != nil {
		return nil, err
	}
	entries, err := fileops.ReadDir(path)
	if err != nil {
		return nil, err
	}

	names := []string{".", ".."}
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return value.StrList(names), nil
}

type presenceArgs struct {
	Name string `arg:"name" doc:"the path; a link counts only if it leads somewhere"`
	_    function.IgnoredKeywords
}

func requirePresence(wanted bool) state.Planner {
	return state.With(func(c *state.Call, a presenceArgs) (state.Plan, error) {
		path := expand(&c.Call, a.Name)
		_, err := os.Stat(path)
		if errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EIO) || errors.Is(err, syscall.ESTALE) {
			return state.Plan{}, err // these leave it open whether the path exists
		}

		found, comment := err == nil, "Path %s exists"
		if !found {
			comment = "Path %s does not exist"
		}
		if found != wanted {
			return refuse(comment, path)
		}
		return unchanged(comment, path)
	})
}
