//go:build unix

package cluster

import (
	"path/filepath"
	"testing"

	"github.com/brinemesh/brine/e2e/internal/mesh"
)

func TestControllersAgreeOnApprovedGrains(t *testing.T) {
	t.Parallel()
	c := newClusterWithRoots(t)
	for _, m := range c {
		m.write(t, "pillar/top.sls", "base: {'G@role:db': [db], 'G@role:cache': [cache]}")
		m.write(t, "pillar/db.sls", "word: for-databases")
		m.write(t, "pillar/cache.sls", "word: for-caches")
	}
	c.startWithAgents()
	agent := c[2].NewAgent("web1")
	agent.Start()
	c[2].AwaitAgent("web1")
	items := []string{"exec", "web1", "pillar.items"}

	c[0].Must("exec", "web1", "grains.setval", "role", "cache")
	c[1].expectEachTime(t, items, 0, "for-caches")

	mesh.WriteFile(t, filepath.Join(agent.Dir, "grains"), "role: db")
	c[0].Run("exec", "web1", "saltutil.refresh_grains")
	c[1].expectEachTime(t, items, 1, "pillar.approve")

	c[0].Run("run", "pillar.approve", "web1").Expect(t, 0, "role")
	c[1].expectEachTime(t, items, 0, "for-databases")
}
