package file

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/fileops"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/state"
)

var removeFunctions = []function.Function{
	{
		Name: "file.remove", Run: function.With(remove),
		Doc: "Remove a file, a link or a whole tree, and report whether it was there.",
	},
	{Name: "file.rmdir", Run: function.With(rmdir), Doc: "Remove an empty folder."},
}

var removeStates = []state.Function{
	{Name: "file.absent", Plan: state.With(absent), Doc: "Remove a file, a link or a whole tree."},
	{Name: "file.pruned", Plan: state.With(pruned), Doc: "Remove a folder if it is empty."},
}

type removeArgs struct {
	absolutePathArg

	_ function.KeywordsOnly
	_ function.NoEffect `arg:"force=False" doc:"what is read-only is removed in any case"`
	_ function.IgnoredKeywords
}

func remove(c *function.Call, a removeArgs) (value.Value, error) {
	path, err := a.absolute(c)
	if err != nil {
		return nil, err
	}

	if info, err := fileops.Look(path); info == nil {
		return value.False, err
	}
	return succeeded(fileops.Remove(path))
}

type absentArgs struct {
	Name string `arg:"name" doc:"the absolute path to remove"`
	_    function.IgnoredKeywords
}

func absent(c *state.Call, a absentArgs) (state.Plan, error) {
	path, err := statePath(c, a.Name)
	if err != nil {
		return state.Plan{}, err
	}

	clean := filepath.Clean(path)
	if filepath.Dir(clean) == clean {
		return refuse("refusing to remove %s", clean)
	}
	if info, err := fileops.Look(clean); info == nil {
		return state.Unchanged(fmt.Sprintf("File %s is not present", path)), err
	}

	changes := change("removed", path)
	removal := step{will: path + " is set for removal", predicted: changes, did: "Removed " + path, made: changes}
	return removal.by(func() error { return fileops.Remove(path) })
}

type olderThanArg struct {
	OlderThan int `arg:"older_than=None" doc:"remove only folders that were last modified more than this many days ago"`
}

// cutoff returns the time that the argument stands for. It is zero for none.
func (a olderThanArg) cutoff() time.Time {
	if a.OlderThan <= 0 {
		return time.Time{}
	}
	return time.Now().AddDate(0, 0, -a.OlderThan)
}

// pruningReport returns the folders that went, and the errors of those that stay.
func pruningReport(pruning fileops.Pruning) *value.Dict {
	failed := value.NewList()
	for _, failure := range pruning.Failed {
		failed.Append(value.StrList(failure[:]))
	}
	return value.NewDict().Set("deleted", value.StrList(pruning.Deleted)).Set("errors", failed)
}

type rmdirArgs struct {
	absolutePathArg
	Recurse bool `arg:"recurse=False" doc:"first remove the empty folders below it"`
	Verbose bool `arg:"verbose=False" doc:"also return the folders that went, and why the others stay"`
	olderThanArg
}

func rmdir(c *function.Call, a rmdirArgs) (value.Value, error) {
	path, err := a.absolute(c)
	if err != nil {
		return nil, err
	}
	if info, err := fileops.LookBehind(path); info == nil || !info.IsDir() {
		return nil, cmp.Or(err, fmt.Errorf("%s is not a folder", path))
	}

	pruning := fileops.Prune(path, a.Recurse, a.cutoff())
	result := value.Bool(len(pruning.Failed) == 0 && (a.Recurse || len(pruning.Deleted) > 0))
	if a.Verbose {
		return pruningReport(pruning).Set("result", result), nil
	}
	return result, nil
}

type prunedArgs struct {
	folderNameArg
	Recurse      bool `arg:"recurse=False" doc:"first remove the empty folders below it"`
	IgnoreErrors bool `arg:"ignore_errors=False" doc:"succeed even if some folders stay; it implies recurse"`
	olderThanArg
}

func pruned(c *state.Call, a prunedArgs) (state.Plan, error) {
	path, err := statePath(c, a.Name)
	if err != nil {
		return state.Plan{}, err
	}
	if info, err := fileops.LookBehind(path); info == nil || !info.IsDir() {
		return state.Unchanged(fmt.Sprintf("Directory %s is not present", path)), err
	}

	a.Recurse = a.Recurse || a.IgnoreErrors
	if report := a.report(path, fileops.PlanPrune(path, a.Recurse, a.cutoff())); report.Changes == nil {
		return state.Plan{Report: report}, nil
	}

	comment := fmt.Sprintf("Directory %s is set for removal", path)
	return state.Change(comment, change("deleted", path), func() (state.Report, error) {
		return a.report(path, fileops.Prune(path, a.Recurse, a.cutoff())), nil
	}), nil
}

func (a prunedArgs) report(path string, pruning fileops.Pruning) state.Report {
	switch {
	case len(pruning.Failed) > 0 && !a.IgnoreErrors:
		comment := "Failed to remove directory " + path
		return state.Report{Result: state.Failed, Comment: comment, Changes: pruningReport(pruning)}
	case len(pruning.Deleted) == 0:
		return state.Done("There are no empty directories to remove", nil)
	case a.Recurse:
		deleted := value.StrList(slices.Sorted(slices.Values(pruning.Deleted)))
		return state.Done("Recursively removed empty directories under "+path, value.NewDict().Set("deleted", deleted))
	}
	return state.Done("Removed directory "+path, change("deleted", path))
}
