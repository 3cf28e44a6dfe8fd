package file

import (
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/fileops"
	"github.com/brinemesh/brine/internal/glob"
	"github.com/brinemesh/brine/internal/pyre"
	"github.com/brinemesh/brine/internal/state"
	"github.com/brinemesh/brine/internal/value"
)

// matchesAny reports whether a relative path fits one of the patterns: a glob, or after E@ a regular expression.
func matchesAny(patterns []string, path string) (bool, error) {
	for _, pattern := range patterns {
		expression, isRegex := strings.CutPrefix(pattern, "E@")
		if !isRegex {
			if glob.Match(pattern, path) {
				return true, nil
			}
			continue
		}
		re, err := pyre.Compile(expression, 0)
		if err != nil {
			return false, err
		}
		if match, err := re.Search(path); match != nil || err != nil {
			return match != nil, err
		}
	}
	return false, nil
}

// requiredPaths returns what the required file states manage: single paths, and whole trees below root.
func requiredPaths(c *state.Call, root string) (paths, trees []string, err error) {
	references := fileReferences(c.List("require"))
	for _, low := range c.Lowstate() {
		name := value.Text(low.At("name"))
		if !slices.ContainsFunc(references, func(reference string) bool {
			return reference == name || glob.Match(reference, name) || glob.Match(reference, value.Text(low.At("__id__")))
		}) {
			continue
		}
		path := filepath.Clean(fileops.ExpandUser(c.Ctx, name))
		paths = append(paths, path)
		if value.Text(low.At("fun")) == "recurse" {
			copied, err := sourceTreeOf(c, low)
			if err != nil {
				return nil, nil, err
			}
			paths = append(paths, copied.destinations(path)...)
		} else if fileops.Within(root, path) {
			trees = append(trees, path)
		}
	}
	return paths, trees, nil
}

// findStrays returns, parents first, what lies below root and is neither among
// managed, nor managed by a required state, nor excluded, nor a folder that holds such a thing.
func findStrays(c *state.Call, root string, managed []string) ([]string, error) {
	required, trees, err := requiredPaths(c, root)
	if err != nil || slices.Contains(trees, root) {
		return nil, err
	}
	kept := map[string]bool{}
	keep := func(path string) {
		for ; !kept[path]; path = filepath.Dir(path) {
			kept[path] = true
		}
	}
	for _, path := range slices.Concat(managed, required) {
		keep(path)
	}
	var found []string
	err = fileops.Walk(c.Ctx, root, func(path string, _ fs.FileInfo, _ int) error {
		if slices.Contains(trees, path) {
			return fs.SkipDir
		}
		relative, _ := filepath.Rel(root, path) // it is below root
		excluded, err := matchesAny(c.Strings("exclude_pat"), filepath.ToSlash(relative))
		if found = append(found, path); excluded {
			keep(path)
		}
		return err
	})
	return slices.DeleteFunc(found, func(path string) bool { return kept[path] }), err
}

// removeStrays deletes them, and lists in changes the topmost of those that went.
func removeStrays(strays []string, changes *value.Dict) error {
	var removed []string
	defer func() {
		if len(removed) > 0 {
			changes.Set("removed", value.StrList(removed))
		}
	}()
	for _, path := range strays {
		if len(removed) > 0 && fileops.Within(removed[len(removed)-1], path) {
			continue
		}
		if err := fileops.Remove(path); err != nil {
			return err
		}
		removed = append(removed, path)
	}
	return nil
}
