package fleet_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/brinemesh/brine/controller/internal/meshtest"
	"github.com/brinemesh/brine/internal/protocol/admin"
	"github.com/brinemesh/brine/internal/protocol/bus"
	"github.com/brinemesh/brine/internal/protocol/jobs"
)

// An agent outlasts three missed heartbeats, and not four.
const (
	stillUp   = 3 * bus.IdleHeartbeat
	downAfter = 4 * bus.IdleHeartbeat
)

func expectUp(t *testing.T, c *meshtest.Controller, want ...string) {
	t.Helper()
	if up, _ := c.Fleet.UpAndDown(); !slices.Equal(up, want) {
		t.Fatalf("for controller %s, %q are up; want %q", c.Name, up, want)
	}
}

func TestADisconnectCountsAtOnceAndSilenceAfterAWhile(t *testing.T) {
	meshtest.Run(t, func(t *testing.T, m *meshtest.Mesh) {
		a, b := m.Controller("a"), m.Controller("b")
		gone, silent, _ := m.Agent("gone"), m.Agent("silent"), m.Agent("well")
		gone.Disconnect()
		silent.Frozen.Store(true)
		expectUp(t, a, "silent", "well")
		expectUp(t, b, "silent", "well")

		m.Pass(stillUp)
		expectUp(t, b, "silent", "well")
		m.Pass(downAfter - stillUp)
		expectUp(t, a, "well")
		expectUp(t, b, "well")
		if b.Fleet.Record("gone").Up || b.Fleet.Record("silent").Up {
			t.Error("an agent that is down is on record as up")
		}

		meshtest.Check(t, gone.Connect())
		silent.Frozen.Store(false)
		m.Pass(2 * time.Second)
		expectUp(t, a, "gone", "silent", "well")
		if !b.Fleet.Record("gone").Up || !b.Fleet.Record("silent").Up {
			t.Error("an agent that is back is on record as down")
		}
	})
}

func TestAControllerThatStartsGivesAgentsTimeToBeHeard(t *testing.T) {
	meshtest.Run(t, func(t *testing.T, m *meshtest.Mesh) {
		first := m.Controller("a")
		dead, _ := m.Agent("dead"), m.Agent("well")
		first.Crash()
		dead.Disconnect()
		m.Pass(downAfter)

		again := m.Controller("a")
		m.Pass(stillUp)
		expectUp(t, again, "dead", "well")
		m.Pass(downAfter - stillUp)
		expectUp(t, again, "well")
	})
}

func TestWordOfADisconnectCountsOnlyForItsOwnConnection(t *testing.T) {
	meshtest.Run(t, func(t *testing.T, m *meshtest.Mesh) {
		c := m.Controller("a")
		web := m.Agent("web")
		first := web.Link.Connection()
		web.Disconnect()

		// It may overtake the connection's last heartbeat.
		c.Fleet.RecordHeartbeat("web", bus.Heartbeat{Instance: web.Instance, Connection: first})
		expectUp(t, c)

		// It may also come after the next connection's first.
		meshtest.Check(t, web.Connect())
		c.Fleet.Disconnected("web", first)
		expectUp(t, c, "web")
	})
}

func TestAQuickReconnectWritesNothing(t *testing.T) {
	meshtest.Run(t, func(t *testing.T, m *meshtest.Mesh) {
		m.Controller("a")
		web := m.Agent("web")
		revision := func() uint64 {
			revision, err := bus.OpenBucket[struct{}](m.Store, bus.Agents).Revision(t.Context())
			meshtest.Check(t, err)
			return revision
		}

		before := revision()
		web.Disconnect()
		meshtest.Check(t, web.Connect())
		m.Pass(5 * time.Second)
		if after := revision(); after != before {
			t.Errorf("the agents' bucket has gone from revision %d to %d", before, after)
		}
	})
}

func TestEachChangeIsAnnouncedOnceWhicheverControllerLeads(t *testing.T) {
	meshtest.Run(t, func(t *testing.T, m *meshtest.Mesh) {
		m.Settings["presence_events"] = "true"
		a := m.Controller("a")
		m.Controller("b")
		web := m.Agent("web")
		m.Pass(2 * time.Second)
		a.Crash()
		m.Pass(meshtest.Takeover)
		web.Disconnect()
		m.Pass(2 * time.Second)

		var changes []string
		for _, e := range m.Entries(jobs.KindEvent) {
			if e.Tag != "salt/presence/change" {
				continue
			}
			var change map[string][]string
			meshtest.Check(t, e.Data.Decode(&change))
			changes = append(changes, "+"+strings.Join(change["new"], ",")+" -"+strings.Join(change["lost"], ","))
		}
		if want := []string{"+web -", "+ -web"}; !slices.Equal(changes, want) {
			t.Errorf("the changes are %q, want %q", changes, want)
		}
	})
}

func TestAHeartbeatVouchesForAJobOnlyForAFewSeconds(t *testing.T) {
	meshtest.Run(t, func(t *testing.T, m *meshtest.Mesh) {
		c := m.Controller("a")
		web := m.Agent("web")
		id := c.Submit(meshtest.Request("web"))
		expect := func(want jobs.Activity) {
			t.Helper()
			if got := c.Fleet.Activity("web", id); got != want {
				t.Errorf("the activity is %v, want %v", got, want)
			}
		}

		m.Pass(10 * time.Second)
		expect(jobs.Working)
		web.Frozen.Store(true)
		m.Pass(5 * time.Second)
		expect(jobs.Silent)
		web.Disconnect()
		expect(jobs.Offline)
	})
}

func TestAnAgentWhoseKeyIsRejectedIsDownEverywhere(t *testing.T) {
	meshtest.Run(t, func(t *testing.T, m *meshtest.Mesh) {
		a, b := m.Controller("a"), m.Controller("b")
		m.Agent("web")
		keys, err := a.Keys.List(t.Context())
		meshtest.Check(t, err)
		_, err = a.Keys.Change(t.Context(), admin.KeyChange{Keys: keys, To: admin.Rejected})
		meshtest.Check(t, err)

		m.Pass(2 * time.Second)
		if a.Fleet.Presence("web").Up || b.Fleet.Presence("web").Up {
			t.Error("its heartbeats still count")
		}
	})
}

func TestACloneIsRefusedAndARestartIsNot(t *testing.T) {
	meshtest.Run(t, func(t *testing.T, m *meshtest.Mesh) {
		c := m.Controller("a")
		original := m.Agent("web")
		disk := c.Fleet.Presence("web").Holder.Disk
		successor := func() *meshtest.Agent {
			agent := m.NewAgent("web")
			agent.Lineage = []string{original.Instance, agent.Instance}
			return agent
		}

		if err := successor().Connect(); bus.CodeOf(err) != bus.Refused || !strings.Contains(err.Error(), "clone") {
			t.Errorf("a clone got %v", err)
		}
		if holder := c.Fleet.Presence("web").Holder; holder.Instance != original.Instance {
			t.Errorf("the id has passed to %+v", holder)
		}

		original.Disconnect()
		restarted := successor()
		meshtest.Check(t, restarted.Connect())
		if holder := c.Fleet.Presence("web").Holder; holder.Instance != restarted.Instance || holder.Disk != disk {
			t.Errorf("after a restart on disk %d, the id is held by %+v", disk, holder)
		}
	})
}

func TestAnOriginalThatComesBackTakesItsIDFromAStandIn(t *testing.T) {
	meshtest.Run(t, func(t *testing.T, m *meshtest.Mesh) {
		c := m.Controller("a")
		original := m.Agent("web")
		before := c.Fleet.Presence("web").Holder
		original.Disconnect()

		standIn := m.Agent("web")
		if holder := c.Fleet.Presence("web").Holder; holder.Instance != standIn.Instance || holder.Disk == before.Disk {
			t.Fatalf("the id has gone from %+v to %+v", before, holder)
		}

		meshtest.Check(t, original.Connect())
		m.Pass(5 * time.Second)
		if holder := c.Fleet.Presence("web").Holder; holder != before || len(c.Fleet.Clones()) != 1 {
			t.Errorf("the id is held by %+v, want %+v; the clones are %q", holder, before, c.Fleet.Clones())
		}
	})
}
