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
	"github.com/brinemesh/brine/internal/function"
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

// sourceTreeArgs are the arguments of file.recurse that say what is copied.
type sourceTreeArgs struct {
	Source       value.Value       `arg:"source" doc:"the salt:// URL of a folder; of a list, the first that exists"`
	IncludeEmpty bool              `arg:"include_empty=False" doc:"copy empty folders too"`
	IncludePat   []string          `arg:"include_pat=None" doc:"copy only these: globs of paths below the source, or after E@ regular expressions"`
	ExcludePat   []string          `arg:"exclude_pat=None" doc:"what is neither copied nor cleaned, written as include_pat is"`
	MaxDepth     function.Opt[int] `arg:"maxdepth=None" doc:"how many levels of folders to enter; 0 copies only the top"`
	KeepSymlinks bool              `arg:"keep_symlinks=False" doc:"copy links as links, and not what they lead to"`
}

// sourceTreeArgsOf reads them from low data, which is all that a clean has of another state. file.recurse reads its
// own this way too, so that the two always agree on what is copied.
func sourceTreeArgsOf(low *value.Dict) sourceTreeArgs {
	a := sourceTreeArgs{
		Source:       low.At("source"),
		IncludeEmpty: value.Truth(low.At("include_empty")),
		IncludePat:   textsOf(low.At("include_pat")),
		ExcludePat:   textsOf(low.At("exclude_pat")),
		KeepSymlinks: value.Truth(low.At("keep_symlinks")),
	}

	if depth, err := strconv.Atoi(value.Text(low.At("maxdepth"))); err == nil {
		a.MaxDepth = function.Some(depth)
	}
	return a
}

// sourceTreeOf fails unless all that the state would copy can be served, so that a clean never takes what is missing
// from the list for a stray. low is that of a file.recurse.
func sourceTreeOf(c *state.Call, low *value.Dict) (*sourceTree, error) {
	snapshot, err := c.Files()
	if err != nil {
		return nil, err
	}

	a, saltenv := sourceTreeArgsOf(low), c.SaltenvOf(low)
	sources := textsOf(a.Source)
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
			err := tree.choose(env, a)
			return tree, err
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

// admits reports whether a name is copied.
func (f *filter) admits(name string) bool {
	switch {
	case !f.reaches(name):
		return false
	case f.include != nil && !f.matches(f.include, name):
		return false
	case f.matches(f.exclude, name):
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

// choose fills in the links, files and folders that the arguments admit.
func (t *sourceTree) choose(env *fileserver.Environment, a sourceTreeArgs) error {
	f := &filter{include: a.IncludePat, exclude: a.ExcludePat, maxDepth: a.MaxDepth.Or(-1), links: map[string]bool{}}
	relative := func(full string) string { return strings.TrimPrefix(full, t.dir+"/") }

	isLink := map[string]bool{}
	for _, link := range env.LinksUnder(t.dir) {
		name := relative(link.Path)
		isLink[name] = true
		if a.KeepSymlinks && f.admits(name) {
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
		if name := relative(dir); a.IncludeEmpty && f.admits(name) {
			dirs[name] = true
		}
	}
	t.dirs = slices.Sorted(maps.Keys(dirs))
	return f.err
}
