package file

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/fileops"
	"github.com/brinemesh/brine/internal/lang/pyre"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/state"
)

var tidyStates = []state.Function{
	{Name: "file.tidied", Plan: state.With(tidied), Doc: "Remove the old or large files below a folder."},
}

type tidiedArgs struct {
	folderNameArg
	Age            int                    `arg:"age=0" doc:"remove what is at least this many days old"`
	Matches        function.Opt[[]string] `arg:"matches=None" doc:"remove only names that start with a match of one of these regular expressions"`
	Rmdirs         bool                   `arg:"rmdirs=False" doc:"remove folders too"`
	Size           value.Value            `arg:"size=0" doc:"remove files of at least this size: bytes, or such as 10K, 10KB or 1.5GiB"`
	Exclude        []string               `arg:"exclude=None" doc:"spare names that start with a match of one of these regular expressions"`
	FullPathMatch  bool                   `arg:"full_path_match=False" doc:"test matches and exclude against the whole path"`
	FollowLinks    bool                   `arg:"followlinks=False" doc:"enter links to folders"`
	TimeComparison string                 `arg:"time_comparison=atime" doc:"the time that gives the age: atime, ctime or mtime"`
	Operator       string                 `arg:"age_size_logical_operator=OR" doc:"OR removes what is old or large, and AND only what is both"`
	Only           string                 `arg:"age_size_only=None" doc:"age or size: go by that one alone"`
	Rmlinks        bool                   `arg:"rmlinks=True" doc:"remove links too"`
	_              function.IgnoredKeywords
}

func tidied(c *state.Call, a tidiedArgs) (state.Plan, error) {
	path, err := statePath(c, a.Name)
	if err != nil {
		return state.Plan{}, err
	}
	if !fileops.IsDir(path) {
		return refuse("%s does not exist or is not a directory", path)
	}

	t, err := newTidyScan(a)
	if err != nil {
		return state.Plan{}, err
	}
	if _, err := t.review(c.Ctx, path); err != nil {
		return state.Plan{}, err
	}
	if len(t.toRemove) == 0 {
		return unchanged("Nothing to remove from directory %s", path)
	}

	removal := func(paths []string) *value.Dict { return value.NewDict().Set("removed", value.StrList(paths)) }
	return state.Change(path+" is set for tidy", removal(t.toRemove), func() (state.Report, error) {
		for i, path := range t.toRemove {
			if err := fileops.Remove(path); err != nil {
				return state.Done("", removal(t.toRemove[:i])), err
			}
		}

		comment := fmt.Sprintf("Removed %d files or directories from directory %s", len(t.toRemove), path)
		return state.Done(comment, removal(t.toRemove)), nil
	}), nil
}

// tidyScan finds what file.tidied removes.
type tidyScan struct {
	args                    tidiedArgs
	size                    int64
	timeOf                  func(fs.FileInfo) time.Time
	byAge, bySize, needBoth bool

	// visited holds the real paths of the folders seen, so that links cannot lead in a circle.
	visited  map[string]bool
	toRemove []string
}

var fileTimes = map[string]func(fs.FileInfo) time.Time{
	"atime": func(info fs.FileInfo) time.Time { return fileops.DetailsOf(info).Accessed },
	"ctime": func(info fs.FileInfo) time.Time { return fileops.DetailsOf(info).Changed },
	"mtime": fs.FileInfo.ModTime,
}

func newTidyScan(a tidiedArgs) (*tidyScan, error) {
	timeOf := fileTimes[strings.ToLower(a.TimeComparison)]
	only, operator := strings.ToLower(a.Only), strings.ToUpper(a.Operator)
	switch {
	case timeOf == nil:
		return nil, errors.New("time_comparison must be atime, ctime or mtime")
	case only != "" && only != "age" && only != "size":
		return nil, errors.New("age_size_only must be age or size")
	case operator != "AND" && operator != "OR":
		return nil, errors.New("age_size_logical_operator must be AND or OR")
	}

	size, err := parseSize(value.Text(a.Size))
	if err != nil {
		return nil, err
	}

	return &tidyScan{
		args: a, size: size, timeOf: timeOf, needBoth: operator == "AND", visited: map[string]bool{},
		// A limit that is not set selects nothing by itself, or an age alone would remove files of any age.
		byAge:  only != "size" && a.Age > 0,
		bySize: only != "age" && size > 0,
	}, nil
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
func (t *tidyScan) review(ctx context.Context, dir string) (holdsExcluded bool, err error) {
	real := fileops.RealPath(dir)
	if t.visited[real] {
		return false, nil
	}
	t.visited[real] = true

	entries, err := fileops.ReadDir(dir)
	if err != nil {
		return false, err
	}
	if err := ctx.Err(); err != nil {
		return false, err
	}

	var files, dirs []string
	for _, info := range entries {
		path := filepath.Join(dir, info.Name())
		selected, excluded, err := t.classify(ctx, path, info)
		switch {
		case err != nil:
			return false, err
		case excluded:
			holdsExcluded = true
		case !selected || !t.isDue(info):
		case info.IsDir():
			dirs = append(dirs, path)
		default:
			files = append(files, path)
		}
	}

	t.toRemove = append(t.toRemove, files...)
	t.toRemove = append(t.toRemove, dirs...)
	return holdsExcluded, nil
}

// classify tests an entry against matches and exclude. It reviews a folder first, which is excluded along with
// anything that it holds.
func (t *tidyScan) classify(ctx context.Context, path string, info fs.FileInfo) (selected, excluded bool, err error) {
	var holdsExcluded bool
	if info.IsDir() || t.args.FollowLinks && fileops.IsDir(path) {
		holdsExcluded, err = t.review(ctx, path)
		if err != nil {
			return false, false, err
		}
	}

	name := info.Name()
	if t.args.FullPathMatch {
		name = path
	}
	selected, err = startsWithAny(t.args.Matches.Value, name)
	if err != nil {
		return false, false, err
	}
	excluded, err = startsWithAny(t.args.Exclude, name)
	return selected || !t.args.Matches.Set, excluded || holdsExcluded, err
}

// isDue reports whether an entry's type, age and size call for its removal.
func (t *tidyScan) isDue(info fs.FileInfo) bool {
	if info.IsDir() && !t.args.Rmdirs || fileops.IsLink(info) && !t.args.Rmlinks {
		return false
	}

	// Age counts in days of the calendar.
	day := func(moment time.Time) time.Time {
		return time.Date(moment.Year(), moment.Month(), moment.Day(), 0, 0, 0, 0, time.UTC)
	}
	age := day(time.Now()).Sub(day(t.timeOf(info))).Abs()
	old := age.Hours()/24 >= float64(t.args.Age)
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
