package lineage

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/rs/zerolog"
)

func start(t *testing.T, dir, instance string, wantCopied bool, want ...string) *Lineage {
	t.Helper()
	l := Open(dir, instance, zerolog.Nop())
	if got := l.Instances(); !slices.Equal(got, want) || l.Copied() != wantCopied {
		t.Errorf("%s vouches for %v, and copied is %v; want %v and %v", instance, got, l.Copied(), want, wantCopied)
	}
	return l
}

func copyOf(t *testing.T, dir string) string {
	t.Helper()
	copied := t.TempDir()
	data, err := os.ReadFile(filepath.Join(dir, "lineage"))
	if err == nil {
		err = os.WriteFile(filepath.Join(copied, "lineage"), data, 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
	return copied
}

func TestOnlyAWholeJournalVouchesForAnInstance(t *testing.T) {
	dir := t.TempDir()
	start(t, dir, "a", false, "a").Close()
	start(t, copyOf(t, dir), "moved", false, "a", "moved")

	start(t, dir, "b", false, "a", "b")
	start(t, copyOf(t, dir), "clone", true, "a", "clone")

	// b has crashed.
	start(t, dir, "c", false, "a", "b", "c").Close()

	if err := os.WriteFile(filepath.Join(dir, "lineage"), []byte(`{"v":1,"instances":["a"`), 0o600); err != nil {
		t.Fatal(err)
	}
	start(t, dir, "d", false, "d")
}

func TestWhatTellsACopyFromACrash(t *testing.T) {
	before := place{Path: "/data", Inode: 7, Changed: 1, Hardware: []string{"card", "dock"}}
	for name, c := range map[string]struct {
		change func(*place)
		want   likeness
	}{
		"a crash":             {func(*place) {}, identical},
		"chown -R":            {func(p *place) { p.Changed++ }, altered},
		"an adapter has gone": {func(p *place) { p.Hardware = []string{"card"} }, altered},
		"a copy of the files": {func(p *place) { p.Inode++ }, different},
		"a copy of the disk":  {func(p *place) { p.Hardware = []string{"other"} }, different},
	} {
		after := before
		c.change(&after)
		if got := after.compare(before); got != c.want {
			t.Errorf("%s: got %d, want %d", name, got, c.want)
		}
	}
}
