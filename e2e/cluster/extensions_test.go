//go:build unix

package cluster

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/brinemesh/brine/e2e/internal/mesh"
)

func TestASyncReachesEveryController(t *testing.T) {
	t.Parallel()
	dir := mesh.TempDir(t)
	source := filepath.Join(dir, "_runners/site.py")
	mesh.WriteFile(t, source, "def version(): return 'first'")
	c := newCluster(t, 3, newSecret(), fmt.Sprintf("file_roots: {base: [%s]}", dir))
	c.start(t)
	c[0].Run("run", "saltutil.sync_runners").Expect(t, 0, "runners.site")
	for _, m := range c {
		mesh.Eventually(t, "each controller to have the runner", func() bool {
			copies, _ := filepath.Glob(filepath.Join(m.Dir, "var/cache/brine/controller/extmods/runners/site.py"))
			return len(copies) == 1 && strings.Contains(mesh.ReadFile(copies[0]), "first")
		})
	}
}
