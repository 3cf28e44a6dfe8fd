//go:build unix

package cluster

import (
	"crypto/rand"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/brinemesh/brine/e2e/internal/mesh"
)

// spoilText changes one bit of a text wherever a controller's store has it.
func spoilText(t *testing.T, n *mesh.Node, text string) {
	t.Helper()
	spoilt := 0
	err := filepath.WalkDir(filepath.Join(n.DataDir, "store"), func(path string, _ fs.DirEntry, err error) error {
		data := []byte(mesh.ReadFile(path))
		at := strings.Index(string(data), text)
		if err != nil || at < 0 {
			return err
		}
		data[at] ^= 1
		spoilt++
		return os.WriteFile(path, data, 0o600)
	})

	if err != nil || spoilt == 0 {
		t.Fatalf("%d files were spoilt: %v", spoilt, err)
	}
}

func TestABackupOfADamagedStoreSaysSoAndSparesTheSoundOne(t *testing.T) {
	t.Parallel()
	n := mesh.NewController(t)
	n.Start()
	n.AwaitReady()
	enrol(t, n, "web")
	marker, path := rand.Text(), filepath.Join(t.TempDir(), "backup")
	n.Must("exec", "web", "test.echo", marker)
	n.Must("backup", path)
	n.Run("events", "--no-follow", "brine/backup").Expect(t, 0, `"damaged": false`)
	sound := mesh.ReadFile(path)

	n.Stop()
	spoilText(t, n, marker)
	n.Run("backup", path).Expect(t, 1, "is stopped", "is left as it was", "backup of a damaged store")
	n.Start()
	awaitProblem(t, n, "is damaged")
	n.Run("backup", path).Expect(t, 1, "is left as it was", "backup of a damaged store")
	n.Run("backup", "-").Expect(t, 1, "backup of a damaged store")
	if mesh.ReadFile(path) != sound {
		t.Error("the sound backup was replaced")
	}

	elsewhere := mesh.NewController(t)
	elsewhere.Run("restore", "--check", path).Expect(t, 0, "a whole backup")
	elsewhere.Run("restore", "--check", path+".damaged").Expect(t, 1, "backup of a damaged store")
	mesh.WriteFile(t, path, sound[:len(sound)-1])
	elsewhere.Run("restore", "--check", path).Expect(t, 1, "damaged or cut short")
	if _, err := os.Stat(elsewhere.DataDir); err == nil {
		t.Error("a check has made the data folder")
	}

	elsewhere.Run("restore", path+".damaged").Expect(t, 0, "backup of a damaged store", "brine store accept-loss")
	elsewhere.Start()
	awaitProblem(t, elsewhere, "is damaged")
}

func TestRunnersAndPingsDoNotBlockARestore(t *testing.T) {
	t.Parallel()
	n := newMember(t, newSecret(), "auto_accept: true").Node
	n.Start()
	n.AwaitReady()
	agent := n.NewAgent("web")
	agent.Start()
	n.AwaitAgent("web")
	ping, path := submit(n, "web", "test.ping"), filepath.Join(t.TempDir(), "backup")
	n.Must("jobs", "watch", ping)
	n.Must("backup", path)
	n.Run("restore", path).Expect(t, 1, "has jobs of its own")

	n.Stop()
	wipe(t, n)
	n.Start()
	n.AwaitAgent("web")
	n.Run("run", "manage.up").Expect(t, 0, "web")
	n.Run("restore", path).Expect(t, 0, "Restored the backup")

	n.Run("jobs", "show", ping).Expect(t, 0, "True")
	n.AwaitAgent("web")
	n.Must("exec", "web", "test.ping")
	n.Must("status")
}
