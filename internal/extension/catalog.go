package extension

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/brinemesh/brine/internal/daemon"
	"github.com/brinemesh/brine/internal/files/fileserver"
	"github.com/brinemesh/brine/internal/lang/textfile"
)

// catalog is what the folders held when they were last read.
type catalog struct {
	// fingerprint changes when any file does.
	fingerprint string
	// ofGrains is the part of it that bears on grains.
	ofGrains string
	byKind   map[kind][]*file
}

// file is one Python module or executable.
type file struct {
	kind kind
	path string
	// names holds the file's own name, then those that its text offers as a virtual name.
	names []string
	// computesName is true if its virtual name may be none of those.
	computesName bool

	loaded   atomic.Pointer[declaration]
	failures daemon.Notice
}

func (f *file) isPython() bool            { return f.kind != kindExecutables }
func (f *file) claims(module string) bool { return slices.Contains(f.names, module) }

// label names the file as a tree does.
func (f *file) label() string {
	if filepath.Base(f.path) == packageFile {
		return "_" + string(f.kind) + "/" + f.names[0]
	}
	return "_" + string(f.kind) + "/" + filepath.Base(f.path)
}

const packageFile = "__init__.py"

// files returns those that may declare functions of a kind, the foremost first.
// fresh reads the folders again, which another process may have changed.
func (s *Set) files(k kind, fresh bool) []*file {
	held := s.catalog.Load()
	if held == nil || fresh {
		held = s.scan()
	}
	return slices.Concat(held.byKind[k], held.byKind[kindExecutables])
}

// dirs returns the folders of a kind, the foremost first.
func (s *Set) dirs(k kind) []string {
	settings := s.Settings
	var dirs []string
	for _, dir := range settings.ModuleDirs {
		dirs = append(dirs, filepath.Join(dir, string(k)), filepath.Join(dir, "_"+string(k)))
	}

	dirs = append(dirs, map[kind][]string{
		kindModules: settings.ModuleDirs, kindStates: settings.StatesDirs, kindGrains: settings.GrainsDirs,
		kindBeacons: settings.BeaconsDirs, kindReturners: settings.ReturnerDirs, kindRunners: settings.RunnerDirs,
		kindPillar: settings.PillarDirs, kindEngines: settings.EnginesDirs, kindUtils: settings.UtilsDirs,
		kindTops: settings.TopsDirs, kindExecutables: settings.ExtensionDirs,
	}[k]...)

	dirs = append(dirs, s.syncedDir(k))
	if settings.ExtensionModules != "" {
		dirs = append(dirs, filepath.Join(settings.ExtensionModules, string(k)))
	}

	for i, dir := range dirs {
		if absolute, err := filepath.Abs(dir); err == nil {
			dirs[i] = absolute
		}
	}
	return dirs
}

// scan keeps the catalog, with all that is loaded, if no file has changed.
func (s *Set) scan() *catalog {
	s.disk.Lock()
	defer s.disk.Unlock()

	found := s.list()
	if held := s.catalog.Load(); held != nil && held.fingerprint == found.fingerprint {
		return held
	}
	for _, files := range found.byKind {
		for _, f := range files {
			if f.isPython() {
				text, _ := os.ReadFile(f.path) // loading it will say what is wrong
				f.readNames(text)
			}
		}
	}
	s.pool.retireAll()
	s.catalog.Store(found)
	return found
}

// list returns what the folders hold, and opens no file.
func (s *Set) list() *catalog {
	found := &catalog{byKind: map[kind][]*file{}}
	var fingerprint strings.Builder

	for _, k := range kinds {
		start := fingerprint.Len()
		for _, dir := range s.dirs(k) {
			walk(dir, func(name string, info fs.FileInfo) {
				if k == kindExecutables || path.Ext(name) == ".py" {
					fmt.Fprintln(&fingerprint, dir, name, info.Size(), info.Mode(), info.ModTime().UnixNano())
					found.add(k, filepath.Join(dir, name), moduleName(k, name, info.Mode()))
				}
			})
		}

		if k == kindGrains || k == kindExecutables {
			found.ofGrains += fingerprint.String()[start:]
		}
	}

	found.fingerprint = fingerprint.String()
	return found
}

// add passes over a file that is no module, or whose name an earlier folder has.
func (c *catalog) add(k kind, path, module string) {
	taken := slices.ContainsFunc(c.byKind[k], func(f *file) bool { return f.names[0] == module })
	if module != "" && !taken {
		c.byKind[k] = append(c.byKind[k], &file{kind: k, path: path, names: []string{module}})
	}
}

// walk visits the files under dir, less hidden ones. What cannot be read is not there.
func walk(dir string, visit func(name string, info fs.FileInfo)) {
	folder := os.DirFS(dir)
	_ = fs.WalkDir(folder, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || name == "." {
			return nil
		}

		hidden := entry.Name()[0] == '.' || entry.Name() == "__pycache__"
		if hidden && entry.IsDir() {
			return fs.SkipDir
		}
		if info, err := fs.Stat(folder, name); err == nil && !hidden && info.Mode().IsRegular() {
			visit(name, info)
		}
		return nil
	})
}

// moduleName returns "" for a file that only supports others.
func moduleName(k kind, name string, mode fs.FileMode) string {
	switch extension := path.Ext(name); {
	case k != kindExecutables && extension == ".py":
		name = strings.TrimSuffix(name, "/"+packageFile)
	case k != kindExecutables, mode&0o100 == 0 && (runtime.GOOS != "windows" || extension != ".exe"):
		return ""
	}

	if strings.Contains(name, "/") || name[0] == '_' {
		return ""
	}
	return strings.TrimSuffix(name, path.Ext(name))
}

// The parts of a Python file that say under what name it loads.
var (
	virtualName = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?m)^__virtual(?:name|_aliases)__\s*=.*|^def __virtual__\b.*(?:\n(?:[ \t#\r].*)?$)*`)
	})
	quotedName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`["'](\w+)["']`) })
)

// readNames finds the names that a file may load under without running it, so
// that a file which is slow or broken does not hold up the calls of other modules.
func (f *file) readNames(text []byte) {
	source, _, _ := textfile.Open(string(text)) // Python reports a file that cannot be read
	for _, part := range virtualName().FindAllString(source, -1) {
		f.computesName = true
		for line := range strings.Lines(part) {
			words := strings.Fields(line)
			returns := len(words) > 0 && words[0] == "return"
			if !returns && !strings.HasPrefix(line, "__virtual") {
				continue
			}
			for _, match := range quotedName().FindAllStringSubmatch(line, -1) {
				f.names = append(f.names, match[1])
			}
		}
	}
}

// ModuleNames returns the names under which a file of a tree, such as _modules/shop.py, may declare functions.
func ModuleNames(entry fileserver.File, read func() []byte) []string {
	folder, name, _ := strings.Cut(entry.Path, "/")
	f := &file{kind: kind(strings.TrimPrefix(folder, "_"))}
	if stem := moduleName(f.kind, name, fs.FileMode(entry.Mode)); stem != "" {
		f.names = []string{stem}
		if f.isPython() {
			f.readNames(read())
		}
	}
	return f.names
}

// Loads reports whether brine loads a file of a tree that Salt would load as code.
func Loads(file string) bool {
	folder, _, _ := strings.Cut(file, "/")
	k := kind(strings.TrimPrefix(folder, "_"))
	return k == kindExecutables || slices.Contains(kinds, k) && path.Ext(file) == ".py"
}
