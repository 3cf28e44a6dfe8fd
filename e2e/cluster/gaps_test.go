//go:build unix

package cluster

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/brinemesh/brine/e2e/internal/mesh"
)

func TestPublishedTreesKeepWhatTheyCannotServe(t *testing.T) {
	t.Parallel()
	states, pillar, elsewhere, deployed := t.TempDir(), t.TempDir(), t.TempDir(), t.TempDir()
	mesh.WriteFile(t, filepath.Join(elsewhere, "top.sls"), "base: {'*': [app]}")
	mesh.WriteFile(t, filepath.Join(pillar, "app.sls"), "colour: teal")
	mesh.WriteFile(t, filepath.Join(states, "conf", `a\x2db`), "escaped")
	mesh.WriteFile(t, filepath.Join(deployed, "shared", "top.sls"), "deployed")
	err := errors.Join(
		os.Symlink(filepath.Join(elsewhere, "top.sls"), filepath.Join(pillar, "top.sls")),
		os.Symlink(elsewhere, filepath.Join(states, "conf", "shared")),
		os.Symlink(elsewhere, filepath.Join(states, "_returners")),
	)
	if err != nil {
		t.Fatal(err)
	}

	n := mesh.NewController(t, "file_roots: {base: "+list(states)+"}\npillar_roots: {base: "+list(pillar)+"}")
	n.Start()
	n.AwaitReady()
	n.Must("files", "push")
	enrol(t, n, "web")

	n.Run("exec", "web", "pillar.get", "colour").Expect(t, 0, "teal")
	n.Run("exec", "web", "cp.get_file_str", `salt://conf/a\x2db`).Expect(t, 0, "escaped")
	n.Run("exec", "web", "saltutil.sync_returners").Expect(t, 1, "_returners is a link that leads out")
	n.Run("exec", "web", "state.single", "file.recurse", deployed, "source=salt://conf", "clean=True").
		Expect(t, 1, "conf/shared is a link that leads out")
	if _, err := os.Stat(filepath.Join(deployed, "shared", "top.sls")); err != nil {
		t.Errorf("clean removed what it could not list: %v", err)
	}
}
