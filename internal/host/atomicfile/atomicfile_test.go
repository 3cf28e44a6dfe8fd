package atomicfile

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func expectText(t *testing.T, path, want string) {
	t.Helper()
	if got, err := os.ReadFile(path); string(got) != want {
		t.Errorf("the file holds %q (%v), want %q", got, err, want)
	}
}

func expectNames(t *testing.T, dir string, want ...string) {
	t.Helper()
	entries, err := os.ReadDir(dir)
	must(t, err)

	if !slices.EqualFunc(entries, want, func(entry fs.DirEntry, name string) bool { return entry.Name() == name }) {
		t.Errorf("the folder holds %v, want %v", entries, want)
	}
}

func TestWriteLeavesOnlyTheTarget(t *testing.T) {
	dir := t.TempDir()
	path, blocked := filepath.Join(dir, "file"), filepath.Join(dir, "folder")

	must(t, Write(path, []byte("old and long"), 0o600))
	must(t, Write(path, []byte("new"), 0o600))
	expectText(t, path, "new")

	must(t, os.Mkdir(blocked, 0o700))
	if err := Write(blocked, nil, 0o600); err == nil {
		t.Error("a folder was replaced")
	}
	expectNames(t, dir, "file", "folder")
}

func TestWriteSetsTheMode(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no modes")
	}
	t.Chdir(t.TempDir())

	for _, mode := range []fs.FileMode{0o666, 0o400} {
		must(t, Write("file", []byte("text"), mode))

		info, err := os.Stat("file")
		must(t, err)
		if info.Mode() != mode {
			t.Errorf("the mode is %v, want %v", info.Mode(), mode)
		}
	}
}

func TestAMissingFolderIsNamedByTheFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "ghost", "file")

	err := Write(path, nil, 0o600)
	if !errors.Is(err, fs.ErrNotExist) || !strings.Contains(err.Error(), path) {
		t.Errorf("got %v", err)
	}
}

func TestAFailedReadLeavesTheOldFile(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "file")
	must(t, WriteUnsynced(path, strings.NewReader("old"), 0o600))

	broken := errors.New("broken")
	err := WriteUnsynced(path, io.MultiReader(strings.NewReader("new"), iotest.ErrReader(broken)), 0o600)
	if !errors.Is(err, broken) || err.Error() != "broken" {
		t.Errorf("got %v", err)
	}
	expectText(t, path, "old")
	expectNames(t, dir, "file")
}

func TestOnlyACommittedDraftStays(t *testing.T) {
	dir := t.TempDir()
	kept, err := NewDraft(dir, 0o600)
	must(t, err)
	dropped, err := NewDraft(dir, 0o600)
	must(t, err)

	_, err = kept.WriteString("text")
	must(t, err)
	must(t, kept.Commit("late name"))
	kept.Discard()
	dropped.Discard()

	expectText(t, filepath.Join(dir, "late name"), "text")
	expectNames(t, dir, "late name")
}
