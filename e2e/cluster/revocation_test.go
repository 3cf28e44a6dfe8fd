//go:build unix

package cluster

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/brinemesh/brine/e2e/internal/mesh"
	"github.com/brinemesh/brine/internal/protocol/jobs"
)

func TestARemovalHoldsOverAFailover(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 3, newSecret())
	c.start(t)
	for _, agent := range enrolForTurns(t, c[0].Node, "web1", "web2") {
		awaitLearned(t, agent, c.addresses()...)
	}
	credentials := filepath.Join(t.TempDir(), "ann.json")
	c[0].Must("user", "add", "ann", "--grants", "[cmd.run]", "--file", credentials)

	turns := mesh.NewTurns(t)
	jid := submit(c[0].Node, "--credentials", credentials, "-b", "1", "*", "cmd.run", turns.Command())
	turns.Await("+web1")
	var owner string
	mesh.Eventually(t, "an owner", func() bool {
		owner = summaryOf(c[0].Node, jid).Owner
		return owner != ""
	})

	// The batch's owner never hears of the removal.
	first := slices.IndexFunc(c, func(m member) bool { return nameOf(t, m.Node) == owner })
	other := c[(first+1)%3].Node
	c[first].Kill()
	mesh.Eventually(t, "the user to be gone", func() bool {
		other.Run("user", "remove", "ann")
		listed := other.Run("user", "list", "--out=json")
		return listed.Exit == 0 && !strings.Contains(listed.Stdout, "ann")
	})

	turns.Finish(0, "web1", "web2")
	want := jobs.Counts{Targets: 2, Returned: 1, Cancelled: 1}
	mesh.Eventually(t, "the batch to end without web2", func() bool { return summaryOf(other, jid).Counts == want })
	turns.Expect("+web1 -web1")

	mesh.Eventually(t, "forget to succeed", func() bool { return other.Run("controller", "forget", owner).Exit == 0 })
	other.Run("events", "--no-follow", "brine/controller/forget").Expect(t, 0, owner, `"user": "`)
}
