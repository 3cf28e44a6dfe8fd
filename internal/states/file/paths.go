package file

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/brinemesh/brine/internal/fileops"
	"github.com/brinemesh/brine/internal/modules/file"
	"github.com/brinemesh/brine/internal/state"
	"github.com/brinemesh/brine/internal/value"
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

func presence(wanted bool) state.Planner {
	return func(c *state.Call) (state.Plan, error) {
		path := file.Path(&c.Call, "name")
		found, comment := fileops.Exists(path), "Path %s exists"
		if !found {
			comment = "Path %s does not exist"
		}
		if found != wanted {
			return refuse(comment, path)
		}
		return unchanged(comment, path)
	}
}

func touch(c *state.Call, path string) (state.Plan, error) {
	touching := step{will: fmt.Sprintf("File %s is set to be created", path), did: "Created empty file " + path, made: change("new", path)}
	if fileops.Exists(path) {
		touching = step{will: "Times set to be updated on " + path, did: "Updated times on " + path, made: change("touched", path)}
	}
	touching.predicted = touching.made
	return touching.by(func() error {
		if err := ensureParent(c, path, fileops.Perms{}); err != nil {
			return err
		}
		return fileops.Touch(path, file.Time(&c.Call, "atime"), file.Time(&c.Call, "mtime"))
	})
}

const keptTarget = `The target file "%s" exists and will not be overwritten`

func copyPath(c *state.Call, path string) (state.Plan, error) {
	source := file.Path(&c.Call, "source")
	original, err := os.Stat(source)
	if err != nil {
		return refuse("the source: %w", err)
	}
	perms, permsErr := file.Perms(&c.Call, "mode")
	dirMode, err := fileops.ParseMode(c.Value("dir_mode"))
	if c.Bool("preserve") {
		perms = fileops.Attainable(original)
	}
	if err = cmp.Or(permsErr, err, requireOwners(c, perms)); err != nil {
		return state.Plan{}, err
	}
	perms = perms.WithDefaultOwners(c.Ctx).Or(fileops.PermsOf(original))
	if c.Bool("subdir") && fileops.IsDir(path) {
		path = filepath.Join(path, filepath.Base(source))
	}
	if taken, err := fileops.Look(path); err != nil || taken != nil && !c.Bool("force") {
		return state.Unchanged(fmt.Sprintf(keptTarget, path)), err
	}
	changes := change(path, source)
	if !c.Bool("preserve") {
		changes.Update(perms.ChangesFromOurs(fileops.ModeOf(original.Mode())))
	}
	permsFor := func(info fs.FileInfo) fileops.Perms {
		switch {
		case c.Bool("preserve"):
			return fileops.Attainable(info)
		case os.SameFile(info, original):
			return perms
		}
		return perms.WithMode(fileops.ModeOf(info.Mode()))
	}
	return step{will: fmt.Sprintf(`File "%s" is set to be copied to "%s"`, source, path), did: fmt.Sprintf(`Copied "%s" to "%s"`, source, path), made: changes}.by(func() error {
		path = filepath.Clean(path)
		if err := ensureParent(c, path, perms.WithMode(cmp.Or(dirMode, perms.Mode.ForFolder()))); err != nil {
			return err
		}
		return fileops.Supplant(path, func(temp string) error {
			if original.IsDir() {
				return fileops.CopyTree(c.Ctx, source, temp, permsFor)
			}
			return fileops.CopyFileAs(source, temp, perms)
		})
	})
}

func rename(c *state.Call) (state.Plan, error) {
	path, source := fileops.ExpandVars(file.Path(&c.Call, "name")), fileops.ExpandVars(file.Path(&c.Call, "source"))
	if !filepath.IsAbs(path) {
		return refuse("the name '%s' is not an absolute path", path)
	}
	if original, err := fileops.Look(source); original == nil {
		return state.Unchanged(fmt.Sprintf(`Source file "%s" has already been moved out of place`, source)), err
	}
	if taken, err := fileops.Look(path); err != nil || taken != nil && !c.Bool("force") {
		return state.Unchanged(fmt.Sprintf(keptTarget, path)), err
	}
	return step{will: fmt.Sprintf(`File "%s" is set to be moved to "%s"`, source, path), did: fmt.Sprintf(`Moved "%s" to "%s"`, source, path), made: change(path, source)}.by(func() error {
		path = filepath.Clean(path)
		if err := ensureParent(c, path, fileops.Perms{}); err != nil {
			return err
		}
		return setAside(c, source, path)
	})
}

func mknod(c *state.Call) (state.Plan, error) {
	node, err := file.NodeOf(&c.Call, c.Str("ntype"))
	if err != nil {
		return state.Plan{}, err
	}
	old, err := fileops.Look(fileops.RealPath(node.Path))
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
	return planFile(c, file.Wanted{Path: fileops.RealPath(node.Path), Perms: node.Perms})
}

func pruned(c *state.Call, path string) (state.Plan, error) {
	if !fileops.IsDir(path) {
		return unchanged("Directory %s is not present", path)
	}
	lenient := c.Bool("ignore_errors")
	recurse := c.Bool("recurse") || lenient
	prune := func(dryRun bool) state.Report {
		pruning := fileops.Prune(path, recurse, file.Cutoff(&c.Call), dryRun)
		switch {
		case len(pruning.Failed) > 0 && !lenient:
			return state.Report{Result: state.Failed, Comment: "Failed to remove directory " + path, Changes: file.PruningReport(pruning)}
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
