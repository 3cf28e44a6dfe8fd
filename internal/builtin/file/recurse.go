package file

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/builtin/internal/private"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/fileops"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/state"
)

var recurseStates = []state.Function{{
	Name: "file.recurse",
	Doc:  "Keep a copy of a folder of the file server.",
	Plan: state.With(recurse, positional(`
		name source keep_source clean require user group dir_mode file_mode sym_mode template context replace defaults
		include_empty backup include_pat exclude_pat maxdepth keep_symlinks force_symlinks win_owner win_perms
		win_deny_perms win_inheritance`)),
}}

type recurseArgs struct {
	folderNameArg
	sourceTreeArgs
	cleanArgs
	Owners
	ownerAlias
	DirMode       value.Value       `arg:"dir_mode=None" doc:"the mode of folders, in octal"`
	FileMode      value.Value       `arg:"file_mode=None" doc:"the mode of files in octal, or keep for that of each source"`
	SymMode       value.Value       `arg:"sym_mode=None" doc:"the mode of the folders that are made to hold links"`
	Mode          value.Value       `arg:"mode=None" doc:"fails the state: use file_mode and dir_mode"`
	ForceSymlinks bool              `arg:"force_symlinks=False" doc:"let a link replace a file or folder"`
	_             function.NoEffect `arg:"makedirs=True" doc:"missing folders are always made"`
	_             function.Refused  `arg:"selinux=None"`
	refusedAccessArgs
	eachFileArgs
}

// eachFileArgs are those that file.recurse hands on to file.managed for each file.
type eachFileArgs struct {
	KeepSource bool        `arg:"keep_source=True" doc:"leave the sources' copies in the cache"`
	Template   value.Value `arg:"template=None" doc:"the engine that renders each file, such as jinja"`
	Context    *value.Dict `arg:"context=None" doc:"variables for the templates"`
	Defaults   *value.Dict `arg:"defaults=None" doc:"variables for the templates, which context overrides"`
	Replace    bool        `arg:"replace=True" doc:"replace the content of files that exist"`
	Create     bool        `arg:"create=True" doc:"make the files that are missing"`
	cacheBackupArg
	CheckCmd       value.Value          `arg:"check_cmd=None" doc:"commands that must accept each file's new content, whose path is added as their last word"`
	TmpDir         string               `arg:"tmp_dir=" doc:"the folder of the copy that check_cmd gets"`
	TmpExt         string               `arg:"tmp_ext=" doc:"the end of that copy's name"`
	Attrs          function.Opt[string] `arg:"attrs=None" doc:"the attributes that each file should have, as chattr's letters"`
	FollowSymlinks function.Opt[bool]   `arg:"follow_symlinks=True" doc:"keep the file that a link leads to; False replaces the link"`
	private.ShowArg
	ShowDiff function.Opt[bool] `arg:"show_diff=True" doc:"the old name of show_changes"`
	encodingArgs
	templateKeywords
}

// keywords returns a fresh copy of the arguments, for file.managed.
func (a eachFileArgs) keywords() *value.Dict {
	kwargs := value.NewDict()
	if value.Truth(a.Template) {
		kwargs = a.Extra.Copy()
	}

	kwargs.
		Set("keep_source", value.Bool(a.KeepSource)).
		Set("template", a.Template).
		Set("replace", value.Bool(a.Replace)).
		Set("create", value.Bool(a.Create)).
		Set("backup", a.Backup).
		Set("check_cmd", value.Clone(a.CheckCmd)).
		Set("tmp_dir", value.Str(a.TmpDir)).
		Set("tmp_ext", value.Str(a.TmpExt)).
		Set("attrs", textOrNone(a.Attrs)).
		Set("follow_symlinks", boolOrNone(a.FollowSymlinks)).
		Set("encoding_errors", value.Str(a.EncodingErrors))
	if a.Encoding != "" {
		kwargs.Set("encoding", value.Str(a.Encoding))
	}

	// One file's template may change its variables, which must not reach the next.
	if a.Context != nil {
		kwargs.Set("context", value.Clone(a.Context))
	}
	if a.Defaults != nil {
		kwargs.Set("defaults", value.Clone(a.Defaults))
	}

	// A default does not ask for a private file's diff.
	if a.ShowChanges.Given {
		kwargs.Set("show_changes", boolOrNone(a.ShowChanges))
	}
	if a.ShowDiff.Given {
		kwargs.Set("show_diff", boolOrNone(a.ShowDiff))
	}
	return kwargs
}

// part is the plan for one path of a tree.
type part struct {
	path string
	state.Plan
}

func recurse(c *state.Call, a recurseArgs) (state.Plan, error) {
	root, perms, err := a.check(c)
	if err != nil {
		return state.Plan{}, err
	}
	tree, err := sourceTreeOf(c, c.Low)
	if err != nil {
		return state.Plan{}, err
	}

	top, err := fileops.LookBehind(root)
	if err != nil {
		return state.Plan{}, err
	}
	if top != nil && !top.IsDir() {
		return refuse("%s exists and is not a directory", root)
	}

	strays, err := a.findStrays(c, root, a.ExcludePat, tree)
	if err != nil {
		return state.Plan{}, err
	}
	parts := a.planParts(c, tree, root, strays)
	report := combine(parts, fmt.Sprintf("The directory %s is in the correct state", root))
	anyPartChanges := slices.ContainsFunc(parts, func(p part) bool { return p.Apply != nil })
	if top != nil && len(strays) == 0 && !anyPartChanges {
		return state.Plan{Report: report}, nil
	}

	if report.Result != state.Failed {
		report.Result, report.Comment = state.Pending, fmt.Sprintf("The directory %s is set to be changed", root)
		if len(strays) > 0 {
			report.Comment += "\nThese are set for removal:\n" + strings.Join(strays, "\n")
		}
	}

	// As in Salt, making the top folder is not among the changes.
	if top == nil {
		parts = slices.DeleteFunc(parts, func(p part) bool { return p.path == root })
	}
	return state.Plan{Report: report, Apply: func() (state.Report, error) {
		if err := fileops.MakeDirs(root, perms); err != nil {
			return state.Report{}, err
		}
		return applyParts(root, parts, strays)
	}}, nil
}

// check checks the arguments, and returns the top folder with its owners and mode.
func (a recurseArgs) check(c *state.Call) (root string, perms fileops.Perms, err error) {
	root, err = unixArgs{
		mode: a.Mode, attrs: textOrNone(a.Attrs), group: a.Group, dirMode: a.DirMode, fileMode: a.FileMode,
	}.statePath(c, a.Name)
	if err != nil {
		return "", perms, err
	}
	if !value.IsNone(a.Mode) {
		return "", perms, errors.New("file.recurse takes file_mode and dir_mode, not mode")
	}
	if err := screenKeywords(&c.Call, textOf(a.Template), a.Source); err != nil {
		return "", perms, err
	}

	perms, err = statePerms(c, a.Or(a.Owner), exceptOnWindows(a.DirMode))
	return filepath.Clean(root), perms, err
}

// planParts plans each folder, link and file of the tree through its own state.
func (a recurseArgs) planParts(c *state.Call, tree *sourceTree, root string, strays []string) []part {
	var parts []part
	add := func(path string, plan state.Plan, err error) {
		plan.Report = withError(plan.Report, err)
		parts = append(parts, part{path, plan})
	}

	owners := a.Or(a.Owner)
	planOf := func(name, path string, kwargs *value.Dict) (state.Plan, error) {
		kwargs.Set("name", value.Str(path)).Set("makedirs", value.True)
		return c.PlanOf(name, kwargs.Set("user", owners.User).Set("group", owners.Group))
	}

	for _, dir := range tree.dirs {
		path := filepath.Join(root, dir)
		kwargs := value.NewDict().Set("dir_mode", a.DirMode).Set("force", value.Bool(a.Clean && !fileops.IsDir(path)))
		plan, err := planOf("file.directory", path, kwargs)
		add(path, plan, err)
	}

	for _, link := range tree.links {
		path := filepath.Join(root, link.Path)
		kwargs := change("target", link.Target).Set("force", value.Bool(a.ForceSymlinks)).Set("mode", a.SymMode)
		plan, err := planOf("file.symlink", path, kwargs)
		add(path, plan, err)
	}

	for _, name := range tree.files {
		path, source := filepath.Join(root, name), "salt://"+tree.dir+"/"+name+"?saltenv="+tree.saltenv
		planner := func() (state.Plan, error) {
			return planOf("file.managed", path, a.keywords().Set("source", value.Str(source)).Set("mode", a.FileMode))
		}
		if old, _ := fileops.Look(path); old != nil && old.IsDir() && a.Clean && a.Replace {
			planner = inPlaceOfFolder(c.Ctx, path, strays, planner)
		}

		plan, err := planner()
		add(path, plan, err)
	}
	return parts
}

// applyParts removes the strays last, and only if all else worked: one may be the old name of a file that failed.
func applyParts(root string, parts []part, strays []string) (state.Report, error) {
	for i, p := range parts {
		if p.Apply != nil {
			parts[i].Report = withError(p.Apply())
		}
	}

	report := combine(parts, "Recursively updated "+root)
	if report.Result != state.Failed {
		err := removeStrays(strays, report.Changes)
		return report, err
	}
	if len(strays) > 0 {
		report.Comment += "\nSo clean removed nothing."
	}
	return report, nil
}

// withError puts a part's error, if any, into its report, so that the other parts go on.
func withError(report state.Report, err error) state.Report {
	if err != nil {
		report.Result, report.Comment = state.Failed, err.Error()
	}
	return report
}

// combine returns one report for all the parts. success is its comment if none failed.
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

type partPlanner = func() (state.Plan, error)

// inPlaceOfFolder puts off planning a file until the folder at its path is out of the way. That folder may hold only
// strays, and goes only once the file is there.
func inPlaceOfFolder(ctx context.Context, path string, strays []string, planner partPlanner) partPlanner {
	return func() (state.Plan, error) {
		isStray := map[string]bool{}
		for _, stray := range strays {
			isStray[stray] = true
		}

		err := fileops.Walk(ctx, path, func(held string, _ fs.FileInfo, _ int) error {
			if !isStray[held] {
				return fmt.Errorf("a folder is in the file's place, and holds %s, which clean keeps", held)
			}
			return nil
		})
		if err != nil {
			return state.Plan{}, err
		}

		return state.Change("", nil, func() (report state.Report, err error) {
			err = fileops.WithSetAside(path, func() error {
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
