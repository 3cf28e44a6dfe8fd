package file

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/host/fileops"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/state"
)

// managedParams are those that file.recurse hands on to file.managed for each file.
var managedParams = []string{
	"keep_source", "template", "replace", "context", "defaults", "backup", "check_cmd", "tmp_dir", "tmp_ext", "attrs",
	"create", "follow_symlinks", "show_changes", "show_diff", "encoding", "encoding_errors",
}

type partPlanner = func() (state.Plan, error)

// part is the plan for one path of a tree.
type part struct {
	path string
	state.Plan
}

func recurse(c *state.Call, root string) (state.Plan, error) {
	root = filepath.Clean(root)
	if c.Has("mode") {
		return refuse("file.recurse takes file_mode and dir_mode, not mode")
	}
	perms, permsErr := Perms(&c.Call, "dir_mode")
	tree, treeErr := sourceTreeOf(c, c.Low)
	top, err := fileops.LookBehind(root)
	if err = cmp.Or(ScreenKeywords(&c.Call), permsErr, requireOwners(c, perms), treeErr, err); err != nil {
		return state.Plan{}, err
	}
	if top != nil && !top.IsDir() {
		return refuse("%s exists and is not a directory", root)
	}

	var strays []string
	if c.Bool("clean") {
		if strays, err = findStrays(c, root, tree); err != nil {
			return state.Plan{}, err
		}
	}
	parts := tree.parts(c, root, strays)
	report := combine(parts, fmt.Sprintf("The directory %s is in the correct state", root))
	if len(strays) == 0 && top != nil && !slices.ContainsFunc(parts, func(p part) bool { return p.Apply != nil }) {
		return state.Plan{Report: report}, nil
	}

	if report.Result != state.Failed {
		report.Result, report.Comment = state.Pending, fmt.Sprintf("The directory %s is set to be changed", root)
		if len(strays) > 0 {
			report.Comment += "\nThese are set for removal:\n" + strings.Join(strays, "\n")
		}
	}
	if top == nil { // as in Salt, making the top folder is not among the changes
		parts = slices.DeleteFunc(parts, func(p part) bool { return p.path == root })
	}
	return state.Plan{Report: report, Apply: func() (state.Report, error) {
		if err := fileops.MakeDirs(root, perms); err != nil {
			return state.Report{}, err
		}
		return applyParts(root, parts, strays)
	}}, nil
}

// applyParts removes the strays last, and only if all else worked: one may be the old name of a file that failed.
func applyParts(root string, parts []part, strays []string) (state.Report, error) {
	for i, p := range parts {
		if p.Apply != nil {
			parts[i].Report = settled(p.Apply())
		}
	}

	report := combine(parts, "Recursively updated "+root)
	if report.Result != state.Failed {
		return report, removeStrays(strays, report.Changes)
	}
	if len(strays) > 0 {
		report.Comment += "\nSo clean removed nothing."
	}
	return report, nil
}

// settled turns a part's error into its report, so that the other parts go on.
func settled(report state.Report, err error) state.Report {
	if err != nil {
		report.Result, report.Comment = state.Failed, err.Error()
	}
	return report
}

func combine(parts []part, success string) state.Report {
	report := state.Done(success, value.NewDict())
	var failures []string
	for _, p := range parts {
		if p.Changes.Len() > 0 {
			report.Changes.Set(p.path, p.Changes)
		}
		if p.Result == state.Failed {
			failures = append(failures, p.path+": "+p.Comment)
		}
	}
	if failures != nil {
		report.Result, report.Comment = state.Failed, strings.Join(failures, "\n")
	}
	return report
}

func (t *sourceTree) parts(c *state.Call, root string, strays []string) []part {
	var parts []part
	common := value.NewDict().Set("makedirs", value.True).Set("user", c.Value("owner")).Set("group", c.Value("group"))
	if c.Has("user") {
		common.Set("user", c.Value("user"))
	}
	add := func(name, function string, kwargs *value.Dict) {
		path := filepath.Join(root, name)
		kwargs.Update(common).Set("name", value.Str(path))
		planner := func() (state.Plan, error) { return c.PlanOf(function, kwargs) }
		if old, _ := fileops.Look(path); function == "file.managed" && old != nil && old.IsDir() && c.Bool("clean") && c.Bool("replace") {
			planner = inPlaceOfFolder(c, path, strays, planner)
		}
		plan, err := planner()
		plan.Report = settled(plan.Report, err)
		parts = append(parts, part{path, plan})
	}
	for _, dir := range t.dirs {
		force := c.Bool("clean") && !fileops.IsDir(filepath.Join(root, dir))
		add(dir, "file.directory", value.NewDict().Set("dir_mode", c.Value("dir_mode")).Set("force", value.Bool(force)))
	}
	for _, link := range t.links {
		add(link.Path, "file.symlink", change("target", link.Target).Set("force", c.Value("force_symlinks")).Set("mode", c.Value("sym_mode")))
	}
	for _, name := range t.files {
		kwargs := change("source", "salt://"+t.dir+"/"+name+"?saltenv="+t.saltenv).Set("mode", c.Value("file_mode"))
		if value.Truth(c.Value("template")) {
			kwargs = c.Extra.Copy().Update(kwargs)
		}
		for _, param := range managedParams {
			if c.Given(param) || !strings.HasPrefix(param, "show_") { // a default does not ask for a private file's diff
				kwargs.Set(param, value.Clone(c.Value(param)))
			}
		}
		add(name, "file.managed", kwargs)
	}
	return parts
}

// inPlaceOfFolder puts off planning a file until the folder at its path is out of the way. That folder may hold only
// strays, and goes only once the file is there.
func inPlaceOfFolder(c *state.Call, path string, strays []string, planner partPlanner) partPlanner {
	return func() (state.Plan, error) {
		doomed := map[string]bool{}
		for _, stray := range strays {
			doomed[stray] = true
		}
		err := fileops.Walk(c.Ctx, path, func(held string, _ fs.FileInfo, _ int) error {
			if !doomed[held] {
				return fmt.Errorf("a folder is in the file's place, and holds %s, which clean keeps", held)
			}
			return nil
		})
		if err != nil {
			return state.Plan{}, err
		}

		return state.Change("", nil, func() (report state.Report, err error) {
			err = fileops.Instead(path, func() error {
				plan, err := planner()
				if err != nil {
					return err
				}
				if plan.Apply == nil {
					return errors.New(plan.Comment)
				}
				report, err = plan.Apply()
				return err
			})
			return report, err
		}), nil
	}
}
