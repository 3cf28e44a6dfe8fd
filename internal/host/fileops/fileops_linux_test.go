package fileops

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"

	"golang.org/x/sys/unix"

	"github.com/brinemesh/brine/internal/lang/value"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func oldFile(t *testing.T) string {
	path := filepath.Join(t.TempDir(), "f")
	must(t, os.WriteFile(path, []byte("old"), 0o600))
	must(t, os.Chmod(path, 0o644))
	return path
}

type readFunc func([]byte) (int, error)

func (f readFunc) Read(p []byte) (int, error) { return f(p) }

func TestFailedReadLeavesTheFile(t *testing.T) {
	broken := errors.New("broken")
	for name, write := range map[string]Write{"swap": {Inode: NewInode}, "overwrite": {Inode: KeepInode}} {
		path := oldFile(t)
		err := write.To(path, io.MultiReader(strings.NewReader("new"), iotest.ErrReader(broken)))
		text, _ := Read(path)
		if entries, _ := os.ReadDir(filepath.Dir(path)); !errors.Is(err, broken) || text != "old" || len(entries) != 1 {
			t.Errorf("%s gave %v, and left %q among %v", name, err, text, entries)
		}
	}
}

func TestDraftOfASecretIsPrivate(t *testing.T) {
	path := oldFile(t)
	var modes []string
	must(t, Replace(path, readFunc(func([]byte) (int, error) {
		for _, draft := range Glob(filepath.Dir(path) + "/.*") {
			info, err := os.Stat(draft)
			must(t, err)
			modes = append(modes, ModeOf(info.Mode()).String())
		}
		return 0, io.EOF
	}), Perms{Mode: UnixMode(0o640)}))

	if len(modes) != 1 || modes[0] != "0600" {
		t.Errorf("the drafts had the modes %v", modes)
	}
}

func TestReplaceKeepsWhatItIsNotToldToChange(t *testing.T) {
	path := oldFile(t)
	if os.Geteuid() == 0 {
		must(t, os.Chown(path, 1234, 5678))
	}

	must(t, os.Chmod(path, 0o750|os.ModeSetuid))
	hasAttributes := unix.Setxattr(path, "user.note", []byte("kept"), 0) == nil
	before, err := os.Stat(path)
	must(t, err)
	must(t, Replace(path, strings.NewReader("new"), Perms{}))
	after, err := os.Stat(path)
	must(t, err)
	if changes := PermsOf(before).Changes(after); changes.Len() > 0 || os.SameFile(before, after) {
		t.Errorf("the file was not swapped, or lost %s", value.Repr(changes))
	}

	note := make([]byte, 4)
	if _, err := unix.Getxattr(path, "user.note", note); hasAttributes && string(note) != "kept" {
		t.Errorf("the extended attribute is %q (%v)", note, err)
	}
}

func TestFailedPutOverLeavesTheOldTree(t *testing.T) {
	dir := filepath.Dir(oldFile(t))
	if err := PutOver(dir, func() error { return os.ErrExist }); err == nil || !IsFile(filepath.Join(dir, "f")) {
		t.Errorf("the tree is gone after %v", err)
	}
}

func TestModes(t *testing.T) {
	for given, want := range map[value.Value]string{
		value.Int(644):     "0644 0755",
		value.Str("0o600"): "0600 0700",
		value.Str("02640"): "2640 0750",
		value.Int(0):       "0000 0000",
	} {
		mode, err := ParseMode(given)
		if err != nil || mode == 0 || mode.String()+" "+mode.ForFolder().String() != want {
			t.Errorf("%v gave %v and %v (%v), want %s", given, mode, mode.ForFolder(), err, want)
		}
	}
}

func TestRealPathEndsInALoop(t *testing.T) {
	link := filepath.Join(RealPath(t.TempDir()), "l")
	must(t, os.Symlink("l", link))
	if got := RealPath(link); got != link {
		t.Errorf("got %s", got)
	}
}
