package fileserver

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"unicode/utf8"

	"github.com/brinemesh/brine/internal/lang/glob"
	"github.com/brinemesh/brine/internal/lang/value"
)

// MaxEntries bounds one environment, which links between folders could make endless.
const MaxEntries = 1_000_000

// scanned is the result of one scan. It does not change.
type scanned struct {
	manifest *Manifest
	hashes   map[realPath]hashed
	byHash   map[string]realPath
}

// scanner makes one scan.
type scanner struct {
	scanned
	server *Server
	// known holds the hashes of the scan before, or of the index.
	known map[realPath]hashed
	// roots holds the real path of every root. A link may lead into any of them.
	roots []string
	// indexStale says that a hash was computed that belongs in the index.
	indexStale bool

	// These belong to the environment that is being scanned.
	files map[string]File
	dirs  map[string]bool
	links map[string]Link
	// hidden holds the folders that a root could not serve.
	hidden hiddenFolders
}

// envRoots is an environment, and the real paths of those of its roots that exist.
type envRoots struct {
	name    string
	implied bool
	roots   []string
}

// scan lists every environment. It hashes only the files that have changed since previous, which may be nil.
func (s *Server) scan(previous *scanned) (*scanned, error) {
	sc := &scanner{server: s, scanned: scanned{
		manifest: &Manifest{Settings: s.options.Settings},
		hashes:   map[realPath]hashed{},
		byHash:   map[string]realPath{},
	}}
	if previous != nil {
		sc.known = previous.hashes
	} else if s.options.Index != "" {
		sc.known = readIndex(s.options.Index)
	}

	envs, err := environments(s.options.Roots)
	if err != nil {
		return nil, err
	}
	for _, env := range envs {
		sc.roots = append(sc.roots, env.roots...)
	}

	for _, env := range envs {
		if err := sc.scanEnv(env); err != nil {
			return nil, fmt.Errorf("environment '%s': %w", env.name, err)
		}
	}

	sc.manifest.Seal()
	if sc.indexStale && s.options.Index != "" {
		writeIndex(s.options.Index, sc.hashes)
	}
	return &scanned{sc.manifest, sc.hashes, sc.byHash}, nil
}

// environments expands the roots. A root of __env__ that has __env__ in its
// path implies an environment for each folder that fits.
func environments(setting *value.Dict) ([]envRoots, error) {
	var envs []envRoots
	add := func(name string, implied bool, folders []value.Value) error {
		env := envRoots{name: name, implied: implied}
		for _, folder := range folders {
			root := value.Text(folder)
			if implied {
				root = strings.ReplaceAll(root, AnyEnv, name)
			}

			// A root that does not exist is empty, but a link to nowhere may stand for a disk that is not mounted.
			resolved, err := filepath.EvalSymlinks(root)
			if err == nil {
				env.roots = append(env.roots, resolved)
			} else if !isGone(err) || isLink(root) {
				return fmt.Errorf("the root %s of environment '%s' cannot be read: %w", root, name, err)
			}
		}

		envs = append(envs, env)
		return nil
	}

	for key, v := range setting.All() {
		folders, _ := value.Sequence(v)
		err := add(value.Text(key), false, folders)
		if value.Text(key) == AnyEnv {
			names, listErr := impliedNames(folders)
			err = errors.Join(err, listErr)
			for _, name := range names {
				if !setting.Has(name) {
					err = errors.Join(err, add(name, true, folders))
				}
			}
		}
		if err != nil {
			return nil, err
		}
	}

	return envs, nil
}

// impliedNames returns each name that gives an existing folder when it replaces __env__ in one of folders.
func impliedNames(folders []value.Value) ([]string, error) {
	names := map[string]bool{}
	for _, folder := range folders {
		before, after, found := strings.Cut(value.Text(folder), AnyEnv)
		if !found {
			continue
		}

		parent, prefix := filepath.Split(before)
		suffix, _, _ := strings.Cut(after, string(filepath.Separator))
		entries, err := os.ReadDir(parent)
		if err != nil && !isGone(err) {
			return nil, fmt.Errorf("the environments of %s cannot be listed: %w", AnyEnv, err)
		}

		for _, entry := range entries {
			name := strings.TrimSuffix(strings.TrimPrefix(entry.Name(), prefix), suffix)
			info, err := os.Stat(strings.ReplaceAll(value.Text(folder), AnyEnv, name))
			if name != "" && err == nil && info.IsDir() {
				names[name] = true
			}
		}
	}

	return slices.Sorted(maps.Keys(names)), nil
}

func isLink(path string) bool {
	_, err := os.Readlink(filepath.Clean(path))
	return err == nil
}

func isGone(err error) bool { return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) }

// scanEnv adds one environment to the manifest.
func (sc *scanner) scanEnv(roots envRoots) error {
	sc.files, sc.dirs, sc.links = map[string]File{}, map[string]bool{}, map[string]Link{}
	sc.hidden = hiddenFolders{}
	for _, root := range roots.roots {
		if err := sc.walk(realPath{root, "."}, root, "", nil); err != nil {
			return err
		}
	}

	env := Environment{Name: roots.name, Implied: roots.implied, Dirs: slices.Sorted(maps.Keys(sc.dirs))}
	for _, name := range slices.Sorted(maps.Keys(sc.files)) {
		env.Files = append(env.Files, sc.files[name])
	}
	for _, name := range slices.Sorted(maps.Keys(sc.links)) {
		env.Links = append(env.Links, sc.links[name])
	}

	sc.manifest.Envs = append(sc.manifest.Envs, env)
	return nil
}

// walk adds the folder at dir, whose path below root in the manifest is served.
// above holds the folders on the way to it, to end cycles of links.
func (sc *scanner) walk(dir realPath, root, served string, above []realPath) error {
	entries, err := os.ReadDir(filepath.Join(dir.Root, dir.Path))
	if err != nil && !isGone(err) {
		if served == "" {
			return err
		}
		sc.add(unreadableFolder(served, err))
	}

	above = append(above, dir)
	for _, entry := range entries {
		name := path.Join(served, entry.Name())
		if len(sc.files)+len(sc.dirs) >= MaxEntries {
			return fmt.Errorf("it has more than %d files and folders", MaxEntries)
		}
		if sc.ignores(root, name) {
			continue
		}
		if !utf8.ValidString(name) {
			sc.refuse(strings.ToValidUTF8(name, "\uFFFD"), entry.IsDir(), NotUTF8)
			continue
		}

		at := realPath{dir.Root, filepath.Join(dir.Path, entry.Name())}
		info, err := entry.Info()
		if err == nil && info.Mode()&fs.ModeSymlink != 0 {
			at, info = sc.follow(at, name)
		}

		switch {
		case err != nil && !isGone(err) && entry.IsDir():
			sc.dirs[name] = true
			sc.add(unreadableFolder(name, err))
		case err != nil && !isGone(err):
			sc.add(File{Path: name, Fault: withoutPath(err).Error()})
		case info == nil:
			// It was removed during the scan, or is a link that is not followed.
		case info.Mode().IsRegular():
			sc.addFile(at, name, info)
		case info.IsDir() && !slices.Contains(above, at):
			sc.dirs[name] = true
			if err := sc.walk(at, root, name, above); err != nil {
				return err
			}
		}
	}
	return nil
}

// add lists a file, unless an earlier root has one at its path.
func (sc *scanner) add(file File) {
	if _, shadowed := sc.files[file.Path]; !shadowed {
		sc.files[file.Path] = sc.hidden.mask(file)
		sc.hidden.note(file)
	}
}

// refuse lists what is not served, so that no reader takes it for absent.
func (sc *scanner) refuse(name string, isDir bool, fault string) {
	if isDir {
		sc.dirs[name] = true
	}
	sc.add(Refusal(name, isDir, fault))
}

// follow records a link, and returns what it leads to if that is to be served.
func (sc *scanner) follow(link realPath, name string) (realPath, fs.FileInfo) {
	options := sc.server.options
	location := filepath.Join(link.Root, link.Path)
	info, statErr := os.Stat(location)
	isDir := statErr == nil && info.IsDir()
	target, err := os.Readlink(location)
	if isGone(err) || options.SkipLinkedFiles && !isDir {
		return realPath{}, nil
	}

	resolved, err := filepath.EvalSymlinks(location)
	err = cmp.Or(statErr, err)
	at, inside := sc.realPathOf(resolved)
	skipped := isDir && options.SkipLinkedDirs
	outside := err == nil && !inside && !skipped

	// The first root that has the path provides it.
	_, shadowed := sc.files[name]
	_, recorded := sc.links[name]
	if !shadowed && !recorded && utf8.ValidString(target) {
		sc.links[name] = Link{Path: name, Target: filepath.ToSlash(target), Outside: outside}
	}

	switch {
	case skipped, isGone(err) && IsEditorLock(name):
		// The settings leave it out, or it stands for no file.
	case isGone(err):
		sc.refuse(name, false, LeadsNowhere(name))
	case err != nil:
		sc.refuse(name, false, name+" is a link that cannot be followed: "+withoutPath(err).Error())
	case outside:
		sc.refuse(name, isDir, LeadsOut(name))
	case !isDir && !info.Mode().IsRegular():
		sc.refuse(name, false, name+" is a link to neither a file nor a folder")
	default:
		return at, info
	}
	return realPath{}, nil
}

// realPathOf returns where a path that has no links lies, and whether it may be served.
func (sc *scanner) realPathOf(resolved string) (realPath, bool) {
	for _, root := range sc.roots {
		within, err := filepath.Rel(root, resolved)
		if err == nil && filepath.IsLocal(within) {
			return realPath{root, within}, true
		}
	}
	return realPath{filepath.Dir(resolved), filepath.Base(resolved)}, sc.server.options.FollowOutside
}

// ignores tries the patterns on the path within the root, and on the whole path.
func (sc *scanner) ignores(root, name string) bool {
	if len(sc.server.ignore)+len(sc.server.options.IgnoreGlob) == 0 {
		return false
	}
	return sc.server.Ignores(name) || sc.server.Ignores(path.Join(filepath.ToSlash(root), name))
}

// Ignores reports whether a path fits file_ignore_glob or file_ignore_regex.
func (s *Server) Ignores(path string) bool {
	for _, re := range s.ignore {
		if match, err := re.Search(path); match != nil || err != nil {
			return true
		}
	}
	return slices.ContainsFunc(s.options.IgnoreGlob, func(pattern string) bool { return glob.Match(pattern, path) })
}

// addFile lists a regular file with its hash, unless an earlier root has one at its path.
func (sc *scanner) addFile(at realPath, name string, info fs.FileInfo) {
	if _, shadowed := sc.files[name]; shadowed {
		return
	}

	// Several environments or links may lead to one file, which is hashed once in a scan.
	h, seen := sc.hashes[at]
	if !seen {
		h = sc.known[at]
	}
	if !seen && (!h.Settled || h.Stamp != stampOf(info)) {
		var err error
		h, err = sc.server.hash(at)
		if isGone(err) {
			return
		}
		if err != nil {
			sc.add(File{Path: name, Fault: withoutPath(err).Error()})
			return
		}
		if h.Settled && h.Stamp.Size > maxSmallFile {
			sc.indexStale = true
		}
	}

	sc.hashes[at] = h
	sc.byHash[h.Hash] = at
	sc.add(File{Path: name, Size: h.Stamp.Size, Mode: UnixMode(info.Mode()), Hash: h.Hash})
}
