package pkgrepo

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/brinemesh/brine/internal/host/pkgmgr"
	"github.com/brinemesh/brine/internal/lang/value"
)

func TestEditsOfOneRepoFileKeepEachOther(t *testing.T) {
	folder, lockDir := t.TempDir(), t.TempDir()
	path := filepath.Join(folder, "site.repo")
	if err := os.WriteFile(path, []byte("[a]\nbaseurl=/a\n[b]\nbaseurl=/b\n[c]\nbaseurl=/c\n"), 0o600); err != nil {
		t.Fatal(err)
	}

	manager := pkgmgr.New(t.Context(), pkgmgr.Machine{Kind: pkgmgr.DNF}, pkgmgr.Options{}, &pkgmgr.Cache{})
	open := func(name string) Store {
		rpm := RPMRequest{Folders: []string{folder}, Settings: value.NewDict().Set("enabled", value.False)}
		return Open(t.Context(), manager, lockDir, Request{Name: name, RPM: rpm})
	}

	// All are planned before any is applied, as parallel states may do.
	var edits []Edit
	for _, plan := range []func() (Edit, error){open("c").Remove, open("a").Configure, open("b").Configure} {
		edit, err := plan()
		if err != nil {
			t.Fatal(err)
		}
		edits = append(edits, edit)
	}
	for _, edit := range edits {
		if err := edit.Apply(); err != nil {
			t.Fatal(err)
		}
	}

	got, err := os.ReadFile(path)
	if want := "[a]\nbaseurl=/a\nenabled=0\n[b]\nbaseurl=/b\nenabled=0\n"; err != nil || string(got) != want {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}
