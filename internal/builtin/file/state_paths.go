package file

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/brinemesh/brine/internal/host/fileops"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/state"
)

func absent(_ *state.Call, path string) (state.Plan, error) {
	clean := filepath.Clean(path)
	if filepath.Dir(clean) == clean {
		return refuse("refusing to remove %s", clean)
	}
	if info, err := fileops.Look(clean); info == nil {
		return state.Unchanged(fmt.Sprintf("File %s is not present", path)), err
	}
	changes := change("removed", path)
	return step{path + " is set for removal", "Removed " + path, changes, changes}.by(func() error { return fileops.Remove(path) })
}

func presence(wanted bool) state.OldPlanner {
	return func(c *state.Call) (state.Plan, error) {
		path := Path(&c.Call, "name")
		_, err := os.Stat(path)
		if errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EIO) || errors.Is(err, syscall.ESTALE) {
			return state.Plan{}, err // it cannot be told
		}

		found, comment := err == nil, "Path %s exists"
		if !found {
			comment = "Path %s does not exist"
		}
		if found != wanted {
			return refuse(comment, path)
		}
		return unchanged(comment, path)
	}
}

func touchState(c *state.Call, path string) (state.Plan, error) {
	touching := step{will: fmt.Sprintf("File %s is set to be created", path), did: "Created empty file " + path, made: change("new", path)}
	old, err := fileops.LookBehind(path)
	if err != nil {
		return state.Plan{}, err
	}
	if old != nil {
		touching = step{will: "Times set to be updated on " + path, did: "Updated times on " + path, made: change("touched", path)}
	}
	touching.predicted = touching.made
	return touching.by(func() error {
		if err := ensureParent(c, path, fileops.Perms{}); err != nil {
			return err
		}
		return fileops.Touch(path, Time(&c.Call, "atime"), Time(&c.Call, "mtime"))
	})
}

func mknodState(c *state.Call) (state.Plan, error) {
	node, err := NodeOf(&c.Call, c.Str("ntype"))
	if err != nil {
		return state.Plan{}, err
	}
	path, err := fileops.Resolve(node.Path)
	if err != nil {
		return state.Plan{}, err
	}

	old, err := fileops.Look(path)
	switch {
	case err != nil:
		return state.Plan{}, err
	case old == nil:
		return step{will: fmt.Sprintf("%s %s is set to be created", node.Noun, node.Path), did: fmt.Sprintf("%s %s created", node.Noun, node.Path), made: node.Changes()}.by(node.Make)
	case old.Mode().Type() != node.Type:
		return refuse("%s exists and is another type of file", node.Path)
	}
	if had := fileops.DetailsOf(old); had.Major != node.Major || had.Minor != node.Minor {
		return refuse("%s exists with the device numbers %d/%d", node.Path, had.Major, had.Minor)
	}
	return planFile(c, Wanted{Path: path, Perms: node.Perms})
}

func pruned(c *state.Call, path string) (state.Plan, error) {
	if info, err := fileops.LookBehind(path); info == nil || !info.IsDir() {
		return state.Unchanged(fmt.Sprintf("Directory %s is not present", path)), err
	}

	lenient := c.Bool("ignore_errors")
	recurse := c.Bool("recurse") || lenient
	prune := func(dryRun bool) state.Report {
		pruning := fileops.Prune(path, recurse, Cutoff(&c.Call), dryRun)
		switch {
		case len(pruning.Failed) > 0 && !lenient:
			return state.Report{Result: state.Failed, Comment: "Failed to remove directory " + path, Changes: PruningReport(pruning)}
		case len(pruning.Deleted) == 0:
			return state.Done("There are no empty directories to remove", nil)
		case recurse:
			return state.Done("Recursively removed empty directories under "+path, value.NewDict().Set("deleted", value.StrList(slices.Sorted(slices.Values(pruning.Deleted)))))
		}
		return state.Done("Removed directory "+path, change("deleted", path))
	}
	if report := prune(true); report.Changes == nil {
		return state.Plan{Report: report}, nil
	}
	return state.Change(fmt.Sprintf("Directory %s is set for removal", path), change("deleted", path), func() (state.Report, error) { return prune(false), nil }), nil
}
