package atomicfile

import (
	"os"
	"path/filepath"
	"testing"
)

func TestWriteLeavesOnlyTheTarget(t *testing.T) {
	dir := t.TempDir()
	path, blocked := filepath.Join(dir, "file"), filepath.Join(dir, "folder")
	for _, text := range []string{"old and long", "new"} {
		if err := Write(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if got, _ := os.ReadFile(path); string(got) != "new" {
		t.Errorf("the file holds %q", got)
	}
	if err := os.Mkdir(blocked, 0o700); err != nil {
		t.Fatal(err)
	}
	if err := Write(blocked, nil, 0o600); err == nil {
		t.Error("a folder was replaced")
	}
	if entries, _ := os.ReadDir(dir); len(entries) != 2 {
		t.Errorf("the folder holds %v", entries)
	}
}
