//go:build unix

package file

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/fileops"
	"github.com/brinemesh/brine/internal/lang/value"
)

var systemFunctions = []function.Function{
	{
		Name: "file.access", Run: function.With(checkAccess), ReadOnly: true,
		Doc: "Report whether a path exists, or may be read, written or run.",
	},
	{
		Name: "file.statvfs", Run: function.With(statvfs), ReadOnly: true,
		Doc: "Return the size and free space of the file system that holds a path.",
	},
	{
		Name: "file.open_files", Run: function.With(openFiles), Platforms: function.Linux, ReadOnly: true,
		Doc: "Return the processes that have each file open.",
	},
}

var accessModes = map[string]uint32{
	"f": unix.F_OK, "r": unix.R_OK, "w": unix.W_OK, "x": unix.X_OK,
	"0": unix.F_OK, "4": unix.R_OK, "2": unix.W_OK, "1": unix.X_OK,
}

type checkAccessArgs struct {
	absolutePathArg
	Mode string `arg:"mode" doc:"what to ask: f (it exists), r (read), w (write) or x (run)"`
}

func checkAccess(c *function.Call, a checkAccessArgs) (value.Value, error) {
	path, err := a.absolute(c)
	if err != nil {
		return nil, err
	}

	mode, ok := accessModes[a.Mode]
	if !ok {
		return nil, function.BadArgument("mode must be f, r, w or x")
	}
	return value.Bool(unix.Access(path, mode) == nil), nil
}

func statvfs(c *function.Call, a absolutePathArg) (value.Value, error) {
	path, err := a.absolute(c)
	if err != nil {
		return nil, err
	}
	var stat unix.Statfs_t
	if err := unix.Statfs(path, &stat); err != nil {
		return nil, &os.PathError{Op: "statvfs", Path: path, Err: err}
	}

	flags, fragment, longestName := volumeTraits(&stat)
	return value.NewDict().
		Set("f_bavail", value.Int(stat.Bavail)).
		Set("f_bfree", value.Int(stat.Bfree)).
		Set("f_blocks", value.Int(stat.Blocks)).
		Set("f_bsize", value.Int(stat.Bsize)).
		Set("f_favail", value.Int(stat.Ffree)).
		Set("f_ffree", value.Int(stat.Ffree)).
		Set("f_files", value.Int(stat.Files)).
		Set("f_flag", flags).
		Set("f_frsize", fragment).
		Set("f_namemax", longestName), nil
}

type openFilesArgs struct {
	ByPID bool `arg:"by_pid=False" doc:"return the files of each process instead"`
}

func openFiles(_ *function.Call, a openFilesArgs) (value.Value, error) {
	var pids []int
	for _, dir := range fileops.Glob("/proc/[0-9]*") {
		if pid, err := strconv.Atoi(filepath.Base(dir)); err == nil {
			pids = append(pids, pid)
		}
	}
	slices.Sort(pids)

	byPID, byFile := value.NewDict(), value.NewDict()
	for _, pid := range pids {
		paths := filesOpenIn(pid)
		if err := byPID.Put(value.Int(pid), value.StrList(paths)); err != nil {
			return nil, err
		}
		for _, path := range paths {
			holders := value.Items(byFile.At(path))
			byFile.Set(path, value.NewList(append(holders, value.Int(pid))...))
		}
	}

	if a.ByPID {
		return byPID, nil
	}
	return byFile, nil
}

// filesOpenIn returns, sorted, the files that a process has open or runs.
func filesOpenIn(pid int) []string {
	dir, open := "/proc/"+strconv.Itoa(pid), map[string]bool{}
	for _, link := range append(fileops.Glob(dir+"/fd/*"), dir+"/exe") {
		if path, err := os.Readlink(link); err == nil && filepath.IsAbs(path) && fileops.Exists(path) {
			open[path] = true
		}
	}
	return slices.Sorted(maps.Keys(open))
}
