// Package fileserver serves trees of files, such as those behind salt://.
//
// A Manifest describes one version of a tree, with all its environments, and
// names each file's content by its SHA-256. A Source hands out the manifest and
// that content; Server is the Source for local folders. A Client reads from any
// Source, checks what it gets, and keeps it by hash. All are safe for concurrent use.
//
// A path that exists, or may, but cannot be served is a [Gap]. No reader may take that for a missing file.
package fileserver

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"io/fs"
	"slices"
	"strings"
)

// Source is where a Client gets a tree.
type Source interface {
	// Manifest returns the current manifest, which shows every edit made before
	// the call, or nil if its version is the one held. Nobody may change it.
	Manifest(ctx context.Context, held string) (*Manifest, error)
	// Content returns at most limit bytes of the content with a hash, from an
	// offset. It returns none only at the end. Nobody may change them.
	Content(ctx context.Context, hash string, offset int64, limit int) ([]byte, error)
}

// ErrChanged reports content that the tree no longer has.
var ErrChanged = errors.New("it changed on the file server after this job began; run the job again")

// AnyEnv names the environment that serves every name without one of its own.
const AnyEnv = "__env__"

// Manifest is one version of a tree. It can be written as JSON or CBOR.
type Manifest struct {
	// Version is a hash of the rest; see Seal.
	Version string        `json:"version"`
	Envs    []Environment `json:"envs"`
	// Settings is a JSON object of the controller's settings that bear on a
	// state run. It is empty for a local tree.
	Settings string `json:"settings,omitempty"`
	// Annexes is set only in a pillar tree.
	Annexes []Annex `json:"annexes,omitempty"`
}

// Environment is the files of one saltenv. Paths are relative and slash-separated.
type Environment struct {
	Name string `json:"name"`
	// Implied is true if it exists only through __env__.
	Implied bool `json:"implied,omitempty"`
	// Files, Dirs and Links are sorted by path.
	Files []File   `json:"files,omitempty"`
	Dirs  []string `json:"dirs,omitempty"`
	// Links holds every symbolic link. Each that is served or refused is also among Files or Dirs.
	Links []Link `json:"links,omitempty"`
}

// File is a regular file, or a link to one.
type File struct {
	Path string `json:"path"`
	Size int64  `json:"size"`
	// Mode holds the Unix permission bits, with setuid, setgid and sticky.
	Mode uint32 `json:"mode"`
	// Hash is the SHA-256 of the content, in hexadecimal.
	Hash string `json:"hash,omitempty"`
	// Fault says why it is not served. Then it has no Hash, and may be a link that is not followed; see Gap.
	Fault string `json:"fault,omitempty"`
	// Refused says that the Fault lies in the tree, as with such a link, and not in the reading of it.
	Refused bool `json:"refused,omitempty"`
}

// Link is a symbolic link, with its target as written.
type Link struct {
	Path   string `json:"path"`
	Target string `json:"target"`
	// Outside is true if it leads out of the roots, and so is not followed.
	Outside bool `json:"outside,omitempty"`
}

// Seal sets Version from the rest of the manifest.
func (m *Manifest) Seal() {
	m.Version = ""
	sum := sha256.New()
	_ = json.NewEncoder(sum).Encode(m) // neither the types nor the writer can fail
	m.Version = hex.EncodeToString(sum.Sum(nil))
}

// EnvNames returns the environments that the settings name, in their order.
func (m *Manifest) EnvNames() []string {
	var names []string
	for _, env := range m.Envs {
		if !env.Implied && env.Name != AnyEnv {
			names = append(names, env.Name)
		}
	}
	return names
}

// envIndex returns the position of the environment that serves a name, or -1.
func (m *Manifest) envIndex(name string) int {
	i := slices.IndexFunc(m.Envs, func(e Environment) bool { return e.Name == name })
	if i < 0 && name != AnyEnv {
		return m.envIndex(AnyEnv)
	}
	return i
}

// HasEnv reports whether an environment exists, by name or through __env__.
func (m *Manifest) HasEnv(name string) bool { return m.envIndex(name) >= 0 }

// Env returns an environment. One that does not exist is empty.
func (m *Manifest) Env(name string) *Environment {
	if i := m.envIndex(name); i >= 0 {
		return &m.Envs[i]
	}
	return &Environment{Name: name}
}

// Lookup returns the file at a path. It has a Fault if it cannot be served, or if nobody can tell whether it exists.
func (e *Environment) Lookup(path string) (File, bool) {
	path = tidy(path)
	if file, found := e.listed(path); found {
		return file, true
	}
	if fault := e.Obstacle(path); fault != "" {
		return File{Path: path, Fault: fault}, true
	}
	return File{}, false
}

func (e *Environment) listed(path string) (File, bool) {
	i, found := slices.BinarySearchFunc(e.Files, path, func(f File, path string) int {
		return strings.Compare(f.Path, path)
	})
	if !found {
		return File{}, false
	}
	return e.Files[i], true
}

func (e *Environment) link(path string) (Link, bool) {
	i, found := slices.BinarySearchFunc(e.Links, path, func(l Link, path string) int {
		return strings.Compare(l.Path, path)
	})
	if !found {
		return Link{}, false
	}
	return e.Links[i], true
}

// HasDir reports whether a folder exists.
func (e *Environment) HasDir(path string) bool {
	path = tidy(path)
	if path == "" && len(e.Files)+len(e.Dirs) > 0 {
		return true
	}

	_, found := slices.BinarySearch(e.Dirs, path)
	return found
}

// FilesUnder returns the files at any depth below a folder; Gaps says whether they are all. Do not change them.
func (e *Environment) FilesUnder(dir string) []File {
	return under(e.Files, dir, func(f File) string { return f.Path })
}

// DirsUnder returns the folders at any depth below a folder. Do not change them.
func (e *Environment) DirsUnder(dir string) []string {
	return under(e.Dirs, dir, func(path string) string { return path })
}

// LinksUnder returns the links at any depth below a folder. Do not change them.
func (e *Environment) LinksUnder(dir string) []Link {
	return under(e.Links, dir, func(l Link) string { return l.Path })
}

// under returns the items of a list, sorted by path, that lie below a folder.
func under[T any](sorted []T, dir string, pathOf func(T) string) []T {
	dir = tidy(dir)
	if dir == "" {
		return sorted
	}

	position := func(path string) int {
		i, _ := slices.BinarySearchFunc(sorted, path, func(item T, path string) int {
			return strings.Compare(pathOf(item), path)
		})
		return i
	}
	return sorted[position(dir+"/"):position(dir+"0")] // '0' follows '/'
}

// tidy drops the empty and "." steps of a relative path. It keeps ".." and a
// leading slash, which no path in a manifest has.
func tidy(path string) string {
	if fs.ValidPath(path) && path != "." || strings.HasPrefix(path, "/") {
		return path
	}

	steps := slices.DeleteFunc(strings.Split(path, "/"), func(step string) bool { return step == "" || step == "." })
	return strings.Join(steps, "/")
}

// ParseURL splits salt://path?saltenv=name. Without that query, env is the
// fallback. It reports false for any other scheme.
func ParseURL(url, fallback string) (path, env string, ok bool) {
	path, ok = strings.CutPrefix(url, "salt://")
	if !ok {
		return "", "", false
	}

	path, env, _ = strings.Cut(path, "?saltenv=")
	if env == "" {
		env = fallback
	}
	return tidy(strings.TrimPrefix(path, "|")), env, true
}
