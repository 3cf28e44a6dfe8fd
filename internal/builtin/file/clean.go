package file

import (
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/host/fileops"
	"github.com/brinemesh/brine/internal/lang/glob"
	"github.com/brinemesh/brine/internal/lang/pyre"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/state"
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

// pathSet holds paths. On Windows and macOS, whose file systems ignore case, so does the set.
type pathSet map[string]bool

func (s pathSet) add(path string) { s[foldCase(path)] = true }

func (s pathSet) has(path string) bool { return s[foldCase(path)] }

func foldCase(path string) string {
	if runtime.GOOS == "windows" || runtime.GOOS == "darwin" {
		return strings.ToLower(path)
	}
	return path
}

// keptPaths gathers what a clean leaves alone. It goes by real paths, since a state may name a file through a link.
type keptPaths struct {
	// require is the cleaning state's argument of that name.
	require []value.Value
	// kept holds single paths, and trees the folders that stay with all that they hold.
	kept, trees pathSet
	// behind maps the paths that have been followed to where they lead.
	behind map[string]string
}

// keep spares a path and all on its way, and returns its real path.
func (k *keptPaths) keep(path string) string {
	dir := filepath.Dir(path)
	if dir == path {
		return path
	}

	real := filepath.Join(k.keepBehind(dir), filepath.Base(path))
	k.kept.add(real)
	return real
}

// keepBehind is keep for a path that is written through: if it is a link, what it leads to stays as well.
func (k *keptPaths) keepBehind(path string) string {
	if real, ok := k.behind[path]; ok {
		return real
	}

	real := k.keep(path)
	k.behind[path] = real // which also ends a loop of links
	if target, err := os.Readlink(real); err == nil {
		k.behind[path] = k.keepBehind(filepath.Clean(fileops.TargetPath(real, target)))
	} else if runtime.GOOS == "windows" {
		// A short name, such as PROGRA~1, stands for the long one.
		k.behind[path] = fileops.RealPath(real)
		k.kept.add(k.behind[path])
	}
	return k.behind[path]
}

func (k *keptPaths) keepCopyOf(tree *sourceTree, root string) {
	for _, name := range slices.Concat(tree.dirs, tree.files) {
		k.keepBehind(filepath.Join(root, name))
	}
	for _, link := range tree.links {
		k.keep(filepath.Join(root, link.Path))
	}
}

// keepWorkOf spares what another state manages below root, which is a real path. With whole, a folder that the state
// names stays with all that it holds.
func (k *keptPaths) keepWorkOf(c *state.Call, low *value.Dict, root string, whole bool) error {
	stateName := value.Text(low.At("state")) + "." + value.Text(low.At("fun"))
	name := low.At("name")
	if strings.HasPrefix(stateName, "git.") && low.Has("target") {
		name = low.At("target")
	}
	path := filepath.Clean(fileops.ExpandUser(c.Ctx, value.Text(name)))
	if !filepath.IsAbs(path) {
		return nil
	}

	if backup, ok := low.At("backupname").(value.Str); ok {
		// A relative backupname is in the same folder, as a link's relative target is.
		backupPath := fileops.TargetPath(path, fileops.ExpandUser(c.Ctx, string(backup)))
		k.trees.add(k.keep(filepath.Clean(backupPath)))
	}

	switch stateName {
	case "file.symlink", "file.absent", "file.missing":
		k.keep(path)
	case "file.recurse":
		real := k.keepBehind(path)
		if !fileops.Within(root, real) && !fileops.Within(real, root) {
			return nil
		}

		tree, err := sourceTreeOf(c, low)
		if err != nil {
			return err
		}
		k.keepCopyOf(tree, path)
	default:
		// A state that only makes, mounts or guards the cleaned folder itself says nothing of what that holds.
		real := k.keepBehind(path)
		isRoot := foldCase(real) == foldCase(root)
		if fillsFolder(stateName) || whole && (!isRoot || k.isRequiredByName(low)) {
			k.trees.add(real)
		}
	}
	return nil
}

// fillsFolder reports whether a state function puts files, which it does not name, into a folder.
func fillsFolder(stateName string) bool {
	return slices.Contains([]string{
		"file.copy", "file.rename", "archive.extracted", "git.latest", "git.cloned", "git.detached", "git.present",
		"virtualenv.managed",
	}, stateName)
}

// isRequiredByName reports whether the argument require names a state as Salt's clean needs it to: by "file" and its
// name or id. Then even a state of another module counts, and one that names the cleaned folder spares all of it.
func (k *keptPaths) isRequiredByName(low *value.Dict) bool {
	return slices.ContainsFunc(k.require, func(item value.Value) bool {
		pair, _ := item.(*value.Dict)
		reference, ok := pair.Get("file")
		return ok && (value.Equal(reference, low.At("name")) || value.Equal(reference, low.At("__id__")))
	})
}

// keepWorkOfRequisites spares what the states manage that this one's requisites put first.
func (k *keptPaths) keepWorkOfRequisites(c *state.Call, root string) error {
	direct, indirect := c.Predecessors()
	for _, low := range c.Lowstate() {
		if k.isRequiredByName(low) && state.Tag(low) != state.Tag(c.Low) {
			direct = append(direct, low)
		}
	}

	for i, low := range slices.Concat(direct, indirect) {
		isDirect := i < len(direct)
		if err := k.keepWorkOf(c, low, root, isDirect); err != nil {
			return err
		}
	}
	return nil
}

type cleanArgs struct {
	Clean   bool          `arg:"clean=False" doc:"remove all below the folder that neither this state nor one that it requires manages"`
	Require []value.Value `arg:"require=None" doc:"the usual requisite; clean spares what those states manage"`
}

// findStrays returns what the argument clean removes, parents first. A stray lies below root and is neither in own,
// which may be nil, nor managed by a requisite, nor excluded, nor a folder that holds such a thing.
func (a cleanArgs) findStrays(c *state.Call, root string, exclude []string, own *sourceTree) ([]string, error) {
	if !a.Clean {
		return nil, nil
	}
	realRoot, err := fileops.Resolve(root)
	if err != nil {
		return nil, err
	}

	k := &keptPaths{require: a.Require, kept: pathSet{}, trees: pathSet{}, behind: map[string]string{}}
	if err := k.keepWorkOfRequisites(c, realRoot); err != nil || k.trees.has(realRoot) {
		return nil, err
	}
	if own != nil {
		k.keepCopyOf(own, root)
	}

	var found []string
	err = fileops.Walk(c.Ctx, realRoot, func(path string, _ fs.FileInfo, _ int) error {
		if k.trees.has(path) {
			return fs.SkipDir
		}

		found = append(found, path)
		relative, _ := filepath.Rel(realRoot, path) // it is below root
		excluded, err := matchesAny(exclude, filepath.ToSlash(relative))
		if excluded {
			k.keep(path)
		}
		return err
	})
	if err != nil {
		return nil, err
	}

	// Only now is it known which folders hold something excluded.
	strays := slices.DeleteFunc(found, k.kept.has)
	for i, path := range strays {
		strays[i] = filepath.Join(root, strings.TrimPrefix(path, realRoot))
	}
	return strays, nil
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
			continue // it went with its folder
		}
		if err := fileops.Remove(path); err != nil {
			return err
		}
		removed = append(removed, path)
	}
	return nil
}
