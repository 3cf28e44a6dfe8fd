package file

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/brinemesh/brine/internal/host/fileops"
	"github.com/brinemesh/brine/internal/lang/pyre"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/state"
)

// tidying finds what file.tidied removes.
type tidying struct {
	c        *state.Call
	size     int64
	clock    func(fs.FileInfo) time.Time
	byAge    bool
	bySize   bool
	needBoth bool
	visited  map[string]bool
	doomed   []string
}

func tidied(c *state.Call, path string) (state.Plan, error) {
	if !fileops.IsDir(path) {
		return refuse("%s does not exist or is not a directory", path)
	}
	t, err := newTidying(c)
	if err == nil {
		_, err = t.review(path)
	}
	if err != nil || len(t.doomed) == 0 {
		return state.Unchanged("Nothing to remove from directory " + path), err
	}
	return state.Change(path+" is set for tidy", value.NewDict().Set("removed", value.StrList(t.doomed)), func() (state.Report, error) {
		for i, doomed := range t.doomed {
			if err := fileops.Remove(doomed); err != nil {
				return state.Done("", value.NewDict().Set("removed", value.StrList(t.doomed[:i]))), err
			}
		}
		return state.Done(fmt.Sprintf("Removed %d files or directories from directory %s", len(t.doomed), path), value.NewDict().Set("removed", value.StrList(t.doomed))), nil
	}), nil
}

func newTidying(c *state.Call) (*tidying, error) {
	only, operator := strings.ToLower(c.Str("age_size_only")), strings.ToUpper(c.Str("age_size_logical_operator"))
	size, err := parseSize(value.Text(c.Value("size")))
	t := &tidying{c: c, size: size, needBoth: operator == "AND", visited: map[string]bool{}}
	// A limit that is not set selects nothing by itself, or an age alone would remove files of any age.
	t.byAge, t.bySize = only != "size" && c.Int("age") > 0, only != "age" && size > 0
	t.clock = map[string]func(fs.FileInfo) time.Time{
		"atime": func(info fs.FileInfo) time.Time { return fileops.DetailsOf(info).Accessed },
		"ctime": func(info fs.FileInfo) time.Time { return fileops.DetailsOf(info).Changed },
		"mtime": fs.FileInfo.ModTime,
	}[strings.ToLower(c.Str("time_comparison"))]
	switch {
	case t.clock == nil:
		return nil, errors.New("time_comparison must be atime, ctime or mtime")
	case only != "" && only != "age" && only != "size":
		return nil, errors.New("age_size_only must be age or size")
	case operator != "AND" && operator != "OR":
		return nil, errors.New("age_size_logical_operator must be AND or OR")
	}
	return t, err
}

// parseSize reads a number of bytes. K and KiB count in 1024s, and KB in 1000s.
func parseSize(text string) (int64, error) {
	unit := strings.ToLower(strings.TrimLeft(text, ".0123456789 "))
	count, err := strconv.ParseFloat(strings.TrimSpace(text[:len(text)-len(unit)]), 64)
	unit = cmp.Or(unit, "b")
	power := strings.IndexByte("bkmgtpe", unit[0])
	base, known := map[string]float64{"": 1024, "ib": 1024, "b": 1000}[unit[1:]]
	if err != nil || power < 0 || !known {
		return 0, errors.New("size must be a number of bytes, or look like 10K, 10KB or 1.5GiB")
	}
	return int64(count * math.Pow(base, float64(power))), nil
}

// review goes through a folder from the bottom up, and reports whether it holds something excluded.
func (t *tidying) review(dir string) (shielded bool, err error) {
	real := fileops.RealPath(dir)
	if t.visited[real] {
		return false, nil
	}
	t.visited[real] = true
	entries, err := fileops.ReadDir(dir)
	if err = cmp.Or(err, t.c.Ctx.Err()); err != nil {
		return false, err
	}
	var files, dirs []string
	for _, info := range entries {
		path, name := filepath.Join(dir, info.Name()), info.Name()
		if t.c.Bool("full_path_match") {
			name = path
		}
		var holdsExcluded bool
		var err error
		if info.IsDir() || t.c.Bool("followlinks") && fileops.IsDir(path) {
			holdsExcluded, err = t.review(path)
		}
		selected, matchErr := startsWithAny(t.c.Strings("matches"), name)
		excluded, excludeErr := startsWithAny(t.c.Strings("exclude"), name)
		switch err = cmp.Or(err, matchErr, excludeErr); {
		case err != nil:
			return false, err
		case excluded || holdsExcluded:
			shielded = true
		case !selected && t.c.Has("matches") || !t.due(info):
		case info.IsDir():
			dirs = append(dirs, path)
		default:
			files = append(files, path)
		}
	}
	t.doomed = append(append(t.doomed, files...), dirs...)
	return shielded, nil
}

func (t *tidying) due(info fs.FileInfo) bool {
	if info.IsDir() && !t.c.Bool("rmdirs") || fileops.IsLink(info) && !t.c.Bool("rmlinks") {
		return false
	}
	day := func(moment time.Time) time.Time {
		return time.Date(moment.Year(), moment.Month(), moment.Day(), 0, 0, 0, 0, time.UTC)
	}
	old := day(time.Now()).Sub(day(t.clock(info))).Abs().Hours()/24 >= float64(t.c.Int("age"))
	large := info.Mode().IsRegular() && info.Size() >= t.size
	if t.byAge && t.bySize && !t.needBoth {
		return old || large
	}
	return (old || !t.byAge) && (large || !t.bySize)
}

func startsWithAny(patterns []string, name string) (bool, error) {
	for _, pattern := range patterns {
		re, err := pyre.Compile(pattern, 0)
		if err != nil {
			return false, err
		}
		if match, err := re.Match(name); match != nil || err != nil {
			return match != nil, err
		}
	}
	return false, nil
}
