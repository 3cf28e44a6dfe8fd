//go:build unix

package cluster

import (
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/brinemesh/brine/e2e/internal/mesh"
	"github.com/brinemesh/brine/internal/protocol/jobs"
)

func enrolForTurns(t *testing.T, at *mesh.Node, ids ...string) map[string]*mesh.Node {
	t.Helper()
	agents := map[string]*mesh.Node{}
	for _, id := range ids {
		agents[id] = at.NewAgent(id, agentSettings)
		agents[id].Env = []string{mesh.NameVariable + "=" + id}
		agents[id].Start()
		accept(t, at, id)
	}
	return agents
}

func summaryOf(n *mesh.Node, jid string) (summary jobs.Summary) {
	_ = json.Unmarshal([]byte(n.Run("jobs", "show", jid, "--out=json").Stdout), &summary) // a failed command leaves it empty
	return summary
}

func TestABatchIsTakenOver(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 3, newSecret())
	c.start(t)
	for _, agent := range enrolForTurns(t, c[0].Node, "web1", "web2", "web3") {
		awaitLearned(t, agent, c.addresses()...)
	}
	turns := mesh.NewTurns(t)
	jid := submit(c[0].Node, "-b", "1", "*", "cmd.run", turns.Command())
	turns.Await("+web1")
	var owner string
	mesh.Eventually(t, "an owner", func() bool {
		owner = summaryOf(c[0].Node, jid).Owner
		return owner != ""
	})
	first := slices.IndexFunc(c, func(m member) bool { return nameOf(t, m.Node) == owner })
	other := c[(first+1)%3].Node
	c[first].Kill()
	mesh.Eventually(t, "a new owner", func() bool { return !slices.Contains([]string{"", owner}, summaryOf(other, jid).Owner) })
	turns.Expect("+web1")
	turns.Finish(0, "web1")
	turns.Await("+web2")

	other.Must("jobs", "pause", jid)
	turns.Finish(0, "web2", "web3")
	mesh.Eventually(t, "the second return", func() bool { return summaryOf(other, jid).Batch.Done == 2 })
	turns.Expect("+web1 -web1 +web2 -web2")
	c[(first+2)%3].Must("jobs", "resume", jid)
	other.Must("jobs", "watch", jid)
	turns.Expect("+web1 -web1 +web2 -web2 +web3 -web3")
}

func TestARestoredBatchAllowsForSlotsThatTheBackupLacks(t *testing.T) {
	t.Parallel()
	n := mesh.NewController(t)
	n.Start()
	n.AwaitReady()
	agents := enrolForTurns(t, n, "web1", "web2", "web3")
	agents["web1"].Stop()
	mesh.Eventually(t, "web1 to be down", func() bool { return strings.Contains(n.Must("run", "manage.not_present"), "web1") })

	t.Log("in the backup, both batches have a free slot, and web3 is waiting")
	resumed, cancelled := mesh.NewTurns(t), mesh.NewTurns(t)
	begin := func(turns mesh.Turns) string {
		jid := submit(n, "-b", "1", "*", "cmd.run", turns.Command())
		turns.Await("+web2")
		n.Must("jobs", "pause", jid)
		turns.Finish(0, "web1", "web2")
		mesh.Eventually(t, "the first return", func() bool { return summaryOf(n, jid).Batch.Done == 1 })
		return jid
	}
	toResume, toCancel := begin(resumed), begin(cancelled)
	backup := filepath.Join(t.TempDir(), "backup")
	n.Must("backup", backup)
	n.Must("jobs", "resume", toResume)
	n.Must("jobs", "resume", toCancel)
	resumed.Await("+web3")
	cancelled.Await("+web3")
	n.Kill()
	wipe(t, n)
	n.Run("restore", backup).Expect(t, 0, "Unfinished jobs paused: 2")
	n.Start()
	agents["web1"].Start()
	for id := range agents {
		n.AwaitAgent(id)
	}

	n.Must("jobs", "resume", toResume)
	n.Must("jobs", "cancel", toCancel)
	n.Run("jobs", "watch", toCancel).Expect(t, 1, "web3:", "it was cancelled", "1 failed and 1 did not return")
	cancelled.Expect("+web2 -web2 +web3")
	resumed.Finish(0, "web3")
	n.Must("jobs", "watch", toResume)
	resumed.Expect("+web2 -web2 +web3 -web3 +web1 -web1")
}
