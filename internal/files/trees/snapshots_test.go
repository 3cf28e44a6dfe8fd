package trees

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rs/zerolog"

	"github.com/brinemesh/brine/internal/files/fileserver"
)

func take(t testing.TB, s *Snapshots) Snapshot {
	t.Helper()
	snapshot, err := s.Take(t.Context())
	check(t, err)
	return snapshot
}

func expectContent(t *testing.T, source fileserver.Source, want string) {
	t.Helper()
	got, err := source.Content(t.Context(), hashOf([]byte(want)), 0, fileserver.ChunkSize)
	if err != nil || string(got) != want {
		t.Errorf("got %.20q, %v; want %.20q", got, err, want)
	}
}

func TestASnapshotOutlastsEditsAndARestart(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	live := newFolders(t, map[string]string{"salt/a": "state", "pillar/b": "secret"})
	id := take(t, NewSnapshots(dir, live.Tree, zerolog.Nop())).ID()

	edited := newFolders(t, map[string]string{"salt/a": "edited"})
	snapshot, kept := NewSnapshots(dir, edited.Tree, zerolog.Nop()).Open(id)
	if !kept {
		t.Fatal("the snapshot is gone")
	}
	expectContent(t, snapshot.Tree.States, "state")
	expectContent(t, snapshot.Tree.Pillar, "secret")

	_, err := snapshot.Tree.States.Content(t.Context(), hashOf([]byte("secret")), 0, 100)
	if !errors.Is(err, fileserver.ErrChanged) {
		t.Errorf("asking the state tree for a pillar file gave %v", err)
	}
}

func TestAFileTooLargeToCopyFailsOnceItChanges(t *testing.T) {
	t.Parallel()
	large := strings.Repeat("x", 300<<10)
	live := newFolders(t, map[string]string{"salt/large": large})
	snapshots := NewSnapshots(t.TempDir(), live.Tree, zerolog.Nop())
	snapshots.fileLimit = 1 << 10

	states := take(t, snapshots).Tree.States
	expectContent(t, states, large)

	live.write("salt/large", "edited")
	if _, err := states.Content(t.Context(), hashOf([]byte(large)), 0, 100); !errors.Is(err, fileserver.ErrChanged) {
		t.Errorf("reading it after the edit gave %v", err)
	}
}

func TestADamagedCopyIsNotServed(t *testing.T) {
	t.Parallel()
	snapshots := NewSnapshots(t.TempDir(), newFolders(t, map[string]string{"salt/a": "sound"}).Tree, zerolog.Nop())
	states := take(t, snapshots).Tree.States

	for _, damaged := range []string{"sounD", "so"} {
		check(t, os.WriteFile(filepath.Join(snapshots.contents, hashOf([]byte("sound"))), []byte(damaged), 0o600))
		expectContent(t, states, "sound")
	}
}

func TestPruneKeepsWhatIsPinned(t *testing.T) {
	t.Parallel()
	live := newFolders(t, nil)
	snapshots := NewSnapshots(t.TempDir(), live.Tree, zerolog.Nop())

	var ids []string
	for i, text := range []string{"pinned", "unused", "latest"} {
		live.write("salt/a", text)
		ids = append(ids, take(t, snapshots).ID())
		used := time.Now().Add(-2*Grace + time.Duration(i)*time.Minute)
		check(t, os.Chtimes(filepath.Join(snapshots.listings, ids[i]), used, used))
	}

	expectAfterPrune := func(keepLatest bool, want ...string) {
		t.Helper()
		check(t, snapshots.Prune(map[string]bool{ids[0]: true}, keepLatest))
		kept, err := snapshots.IDs()
		check(t, err)
		copies, err := os.ReadDir(snapshots.contents)
		check(t, err)
		if !slices.Equal(kept, want) || len(copies) != len(want) {
			t.Errorf("%v are kept, with %d files; want %v", kept, len(copies), want)
		}
	}
	expectAfterPrune(true, ids[2], ids[0])
	expectAfterPrune(false, ids[0])
}

// BenchmarkTake is what a job that reads unpublished trees costs while they stay the same.
func BenchmarkTake(b *testing.B) {
	live := newFolders(b, nil)
	for i := range 10_000 {
		live.write(fmt.Sprintf("salt/%d/%d.sls", i/100, i), fmt.Sprint(i))
	}
	snapshots := NewSnapshots(b.TempDir(), live.Tree, zerolog.Nop())

	time.Sleep(3 * time.Second) // the scanner hashes a file again for as long as it is new
	take(b, snapshots)
	for b.Loop() {
		take(b, snapshots)
	}
}
