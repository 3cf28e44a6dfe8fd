package file

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/brinemesh/brine/internal/fileops"
	"github.com/brinemesh/brine/internal/fileserver"
	"github.com/brinemesh/brine/internal/modules/file"
	"github.com/brinemesh/brine/internal/state"
	"github.com/brinemesh/brine/internal/value"
)

// sourceTree is the part of a file server's folder that a file.recurse copies. Its paths are relative.
type sourceTree struct {
	dir, saltenv string
	files, dirs  []string
	links        []fileserver.Link
}

func textsOf(v value.Value) []string {
	items, isList := value.Sequence(v)
	if !isList && value.Truth(v) {
		items = []value.Value{v}
	}
	var texts []string
	for _, item := range items {
		texts = append(texts, value.Text(item))
	}
	return texts
}

// sourceTreeOf reads low data, and not bound arguments, since cleaning asks it of other states too.
func sourceTreeOf(c *state.Call, low *value.Dict) (*sourceTree, error) {
	snapshot, err := c.Files()
	if err != nil {
		return nil, err
	}
	saltenv := c.Saltenv()
	for _, key := range []string{"__env__", "saltenv"} {
		if name, ok := low.At(key).(value.Str); ok {
			saltenv = string(name)
		}
	}
	sources := textsOf(low.At("source"))
	for _, source := range sources {
		dir, env, ok := fileserver.ParseURL(source, saltenv)
		if !ok {
			return nil, errors.New("the source of file.recurse must be a salt:// URL")
		}
		if tree := (&sourceTree{dir: strings.Trim(path.Clean("/"+dir), "/"), saltenv: env}); tree.dir != "" && snapshot.Env(env).HasDir(tree.dir) {
			return tree, tree.choose(snapshot.Env(env), low)
		}
	}
	return nil, fmt.Errorf("the file server has no directory %s in the environment '%s'", strings.Join(sources, " or "), saltenv)
}

func (t *sourceTree) choose(env *fileserver.Environment, low *value.Dict) (err error) {
	include, exclude := textsOf(low.At("include_pat")), textsOf(low.At("exclude_pat"))
	maxDepth, depthErr := strconv.Atoi(value.Text(low.At("maxdepth")))
	admit := func(full string) (string, bool) {
		name := strings.TrimPrefix(full, t.dir+"/")
		included, includeErr := matchesAny(include, name)
		excluded, excludeErr := matchesAny(exclude, name)
		err = cmp.Or(err, includeErr, excludeErr)
		linked := slices.ContainsFunc(t.links, func(link fileserver.Link) bool { return strings.HasPrefix(name+"/", link.Path+"/") })
		return name, filepath.IsLocal(name) && (included || include == nil) && !excluded && !linked && (depthErr != nil || strings.Count(name, "/") <= maxDepth)
	}
	for _, link := range env.LinksUnder(t.dir) {
		if name, ok := admit(link.Path); ok && value.Truth(low.At("keep_symlinks")) {
			t.links = append(t.links, fileserver.Link{Path: name, Target: link.Target})
		}
	}
	dirs := map[string]bool{}
	for _, entry := range env.FilesUnder(t.dir) {
		if name, ok := admit(entry.Path); ok {
			t.files, dirs[path.Dir(name)] = append(t.files, name), true
		}
	}
	for _, dir := range env.DirsUnder(t.dir) {
		if name, ok := admit(dir); ok && value.Truth(low.At("include_empty")) {
			dirs[name] = true
		}
	}
	t.dirs = slices.Sorted(maps.Keys(dirs))
	return err
}

func (t *sourceTree) destinations(root string) []string {
	var paths []string
	for _, name := range slices.Concat(t.dirs, t.files) {
		paths = append(paths, filepath.Join(root, name))
	}
	for _, link := range t.links {
		paths = append(paths, filepath.Join(root, link.Path))
	}
	return paths
}

// part is the plan for one path of a tree.
type part struct {
	path string
	state.Plan
}

func recurse(c *state.Call, root string) (state.Plan, error) {
	root = filepath.Clean(root)
	perms, permsErr := file.Perms(&c.Call, "dir_mode")
	tree, err := sourceTreeOf(c, c.Low)
	switch err = cmp.Or(permsErr, requireOwners(c, perms), err); {
	case c.Extra.Has("mode"):
		return refuse("file.recurse takes file_mode and dir_mode, not mode")
	case err != nil:
		return state.Plan{}, err
	case fileops.Exists(root) && !fileops.IsDir(root):
		return refuse("%s exists and is not a directory", root)
	}
	var strays []string
	if c.Bool("clean") {
		if strays, err = findStrays(c, root, tree.destinations(root)); err != nil {
			return state.Plan{}, err
		}
	}
	parts, isNew := tree.parts(c, root), !fileops.Exists(root)
	report := combine(parts, fmt.Sprintf("The directory %s is in the correct state", root))
	if len(strays) == 0 && !isNew && !slices.ContainsFunc(parts, func(p part) bool { return p.Apply != nil }) {
		return state.Plan{Report: report}, nil
	}
	if report.Result != state.Failed {
		report.Result, report.Comment = state.Pending, fmt.Sprintf("The directory %s is set to be changed", root)
	}
	if len(strays) > 0 {
		report.Comment += "\nThese are set for removal:\n" + strings.Join(strays, "\n")
	}
	return state.Plan{Report: report, Apply: func() (state.Report, error) {
		if err := fileops.MakeDirs(root, perms); err != nil {
			return state.Report{}, err
		}
		// Strays go first, since one may be where a file belongs.
		removed := value.NewDict()
		err := removeStrays(strays, removed)
		if isNew { // as in Salt, making the top folder is not among the changes
			parts = slices.DeleteFunc(parts, func(p part) bool { return p.path == root })
		}
		for i, p := range parts {
			if p.Apply != nil {
				parts[i].Report = settled(p.Apply())
			}
		}
		report := combine(parts, "Recursively updated "+root)
		report.Changes.Update(removed)
		return report, err
	}}, nil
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

func (t *sourceTree) parts(c *state.Call, root string) []part {
	var parts []part
	common := value.NewDict().Set("makedirs", value.True).Set("user", c.Extra.At("owner")).Set("group", c.Value("group"))
	if c.Has("user") {
		common.Set("user", c.Value("user"))
	}
	add := func(name, function string, kwargs *value.Dict) {
		path := filepath.Join(root, name)
		kwargs.Update(common).Set("name", value.Str(path))
		planner := func() (state.Plan, error) { return c.PlanOf(function, kwargs) }
		if old, _ := fileops.Look(path); function == "file.managed" && old != nil && old.IsDir() && c.Bool("clean") && c.Bool("replace") {
			planner = inPlaceOfFolder(path, planner)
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
		kwargs := c.Extra.Copy().Set("source", value.Str("salt://"+t.dir+"/"+name+"?saltenv="+t.saltenv)).Set("mode", c.Value("file_mode"))
		for _, param := range []string{"keep_source", "template", "replace", "context", "defaults", "backup", "check_cmd"} {
			kwargs.Set(param, value.Clone(c.Value(param)))
		}
		add(name, "file.managed", kwargs)
	}
	return parts
}

// inPlaceOfFolder puts off planning a file until the folder at its path has been removed.
func inPlaceOfFolder(path string, planner func() (state.Plan, error)) func() (state.Plan, error) {
	return func() (state.Plan, error) {
		return state.Change("", nil, func() (state.Report, error) {
			if err := fileops.Remove(path); err != nil {
				return state.Report{}, err
			}
			plan, err := planner()
			if err != nil || plan.Apply == nil {
				return plan.Report, err
			}
			return plan.Apply()
		}), nil
	}
}
