//go:build unix

package cluster

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/brinemesh/brine/e2e/internal/mesh"
	"github.com/brinemesh/brine/internal/protocol/admin"
)

func TestAPushGivesEveryControllerOneTree(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 3, newSecret(), "auto_accept: true")
	for i, m := range c {
		m.Set(fmt.Sprintf("file_roots: {base: [%s/salt]}\npillar_roots: {base: [%[1]s/pillar]}", m.Dir))
		mesh.WriteFile(t, filepath.Join(m.Dir, "salt/note"), fmt.Sprint("file ", i))
		mesh.WriteFile(t, filepath.Join(m.Dir, "pillar/top.sls"), "base: {'*': [data]}")
		mesh.WriteFile(t, filepath.Join(m.Dir, "pillar/data.sls"), fmt.Sprint("word: pillar ", i))
		m.Start()
	}
	awaitStatus(t, c[0].Node, "word that the trees differ", func(status admin.Status, exit int) bool {
		return exit == 1 && strings.Contains(strings.Join(status.Problems, "\n"), "different trees")
	})
	c[0].Must("files", "push")
	c.awaitHealthy(t)

	c[1].NewAgent("web1").Start()
	c[1].AwaitAgent("web1")
	c[0].Stop() // the only one with those files on its disk
	c[2].Run("exec", "web1", "cp.get_file_str", "salt://note").Expect(t, 0, "file 0")
	c[2].Run("exec", "web1", "pillar.items").Expect(t, 0, "pillar 0")
}
