package file

import (
	"errors"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/brinemesh/brine/internal/files/fileserver"
	"github.com/brinemesh/brine/internal/lang/glob"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/state"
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

// sourceTreeOf fails unless all that the state would copy can be served, so that a clean never takes what is missing
// from the list for a stray. It reads low data, and not bound arguments, since cleaning asks it of other states too.
func sourceTreeOf(c *state.Call, low *value.Dict) (*sourceTree, error) {
	snapshot, err := c.Files()
	if err != nil {
		return nil, err
	}

	saltenv := c.SaltenvOf(low)
	sources := textsOf(low.At("source"))
	for _, source := range sources {
		dir, envName, ok := fileserver.ParseURL(source, saltenv)
		if !ok {
			return nil, errors.New("the source of file.recurse must be a salt:// URL")
		}

		tree := &sourceTree{dir: strings.Trim(path.Clean("/"+dir), "/"), saltenv: envName}
		env := snapshot.Env(envName)
		if fault := env.Obstacle(tree.dir); fault != "" {
			return nil, &fileserver.Gap{Path: tree.dir, Fault: fault, Folder: true}
		}
		if tree.dir != "" && env.HasDir(tree.dir) {
			return tree, tree.choose(env, low)
		}
	}
	return nil, fmt.Errorf("the file server has no directory %s in the environment '%s'",
		strings.Join(sources, " or "), saltenv)
}

// filter is the arguments that choose among the names below a source.
type filter struct {
	include, exclude []string
	// maxDepth is negative for no limit.
	maxDepth int
	// links holds those that are copied as links, so that nothing at or below them is copied otherwise.
	links map[string]bool
	// err is the first fault of a pattern or a name.
	err error
}

func (f *filter) matches(patterns []string, name string) bool {
	matches, err := matchesAny(patterns, name)
	if f.err == nil {
		f.err = err
	}
	return matches
}

// reaches reports whether a name is neither too deep, nor at or below a link that is kept.
func (f *filter) reaches(name string) bool {
	for above := name; above != "." && len(f.links) > 0; above = path.Dir(above) {
		if f.links[above] {
			return false
		}
	}
	return f.maxDepth < 0 || strings.Count(name, "/") <= f.maxDepth
}

func (f *filter) admits(name string) bool {
	if !f.reaches(name) || f.include != nil && !f.matches(f.include, name) || f.matches(f.exclude, name) {
		return false
	}
	if f.err == nil && !filepath.IsLocal(name) {
		f.err = fmt.Errorf("this system cannot have a file named %s", name)
	}
	return true
}

// mayAdmitBelow reports whether anything that a folder holds could be admitted.
func (f *filter) mayAdmitBelow(name string) bool {
	// Only a glob that ends in a star is sure to fit whatever follows.
	coversAll := func(pattern string) bool {
		return strings.HasSuffix(pattern, "*") && !strings.HasPrefix(pattern, "E@") && glob.Match(pattern, name+"/")
	}
	return f.reaches(name+"/any") && !slices.ContainsFunc(f.exclude, coversAll)
}

func (t *sourceTree) choose(env *fileserver.Environment, low *value.Dict) error {
	f := &filter{
		include: textsOf(low.At("include_pat")), exclude: textsOf(low.At("exclude_pat")),
		maxDepth: -1, links: map[string]bool{},
	}
	if depth, err := strconv.Atoi(value.Text(low.At("maxdepth"))); err == nil {
		f.maxDepth = depth
	}
	relative := func(full string) string { return strings.TrimPrefix(full, t.dir+"/") }

	isLink := map[string]bool{}
	for _, link := range env.LinksUnder(t.dir) {
		name := relative(link.Path)
		isLink[name] = true
		if value.Truth(low.At("keep_symlinks")) && f.admits(name) {
			t.links = append(t.links, fileserver.Link{Path: name, Target: link.Target})
			f.links[name] = true
		}
	}

	for _, gap := range env.Gaps(t.dir) {
		// A link that cannot be followed may stand for a folder, unless it is left out by its own name.
		name := relative(gap.Path)
		mayHold := gap.Folder || isLink[name] && !f.matches(f.exclude, name)
		if gap.Path == t.dir || f.admits(name) || mayHold && f.mayAdmitBelow(name) {
			return gap
		}
	}

	dirs := map[string]bool{}
	for _, entry := range env.FilesUnder(t.dir) {
		if name := relative(entry.Path); entry.Fault == "" && f.admits(name) {
			t.files = append(t.files, name)
			dirs[path.Dir(name)] = true
		}
	}
	for _, dir := range env.DirsUnder(t.dir) {
		if name := relative(dir); value.Truth(low.At("include_empty")) && f.admits(name) {
			dirs[name] = true
		}
	}
	t.dirs = slices.Sorted(maps.Keys(dirs))
	return f.err
}
