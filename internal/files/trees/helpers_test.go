package trees

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/brinemesh/brine/internal/files/fileserver"
	"github.com/brinemesh/brine/internal/lang/value"
)

// folders is real trees: salt/ and dev/ are environments of the state tree, and pillar/ is the pillar.
type folders struct {
	Tree
	t   testing.TB
	dir string
}

func newFolders(t testing.TB, files map[string]string) folders {
	t.Helper()
	f := folders{t: t, dir: t.TempDir()}
	f.States = f.serve(value.NewDict().Set("base", f.root("salt")).Set("dev", f.root("dev")))
	f.Pillar = f.serve(value.NewDict().Set("base", f.root("pillar")))

	for path, text := range files {
		f.write(path, text)
	}
	return f
}

func (f folders) root(name string) value.Value {
	return value.StrList([]string{filepath.Join(f.dir, name)})
}

func (f folders) serve(roots *value.Dict) fileserver.Source {
	server, err := fileserver.NewServer(fileserver.Options{Roots: roots})
	check(f.t, err)
	return server
}

func (f folders) write(path, text string) {
	path = filepath.Join(f.dir, path)
	check(f.t, os.MkdirAll(filepath.Dir(path), 0o700))
	check(f.t, os.WriteFile(path, []byte(text), 0o600))
}

func (f folders) listing() *Listing {
	listing, err := f.List(f.t.Context())
	check(f.t, err)
	return listing
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
