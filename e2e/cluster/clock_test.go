//go:build unix

package cluster

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/brinemesh/brine/e2e/internal/mesh"
	"github.com/brinemesh/brine/e2e/internal/skew"
	"github.com/brinemesh/brine/internal/protocol/bus"
	"github.com/brinemesh/brine/internal/protocol/jobs"
)

const twoDays = 48 * time.Hour

func giveClock(t *testing.T, n *mesh.Node) skew.Clock {
	t.Helper()
	clock := skew.NewClock(t)
	n.Program, n.Env = skew.Binary(t), append(n.Env, clock.Env())
	return clock
}

// awaitAgeing waits until the controllers have next worked out how old the history is.
func awaitAgeing(t *testing.T, n *mesh.Node) {
	t.Helper()
	type ages struct {
		Uptime time.Duration `json:"uptime"`
	}
	record := bus.OpenBucket[ages](n.Admin().Store, bus.Cursors)
	before := must(record.Get(t.Context(), bus.RetentionKey)).Value.Uptime

	mesh.Eventually(t, "the history to age", func() bool {
		now, err := record.Get(t.Context(), bus.RetentionKey)
		return err == nil && now.Value.Uptime > before
	})
}

func TestALeadersWrongClockIsNamedAndLosesNothing(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 3, newSecret())
	var clocks []skew.Clock
	for _, m := range c {
		clocks = append(clocks, giveClock(t, m.Node))
	}
	c.start(t)
	agent := enrol(t, c[1].Node, "web")
	earlier := submit(c[1].Node, "web", "test.echo", "from before")
	c[1].Must("jobs", "watch", earlier)

	// The leader of the log stamps its messages.
	leader := must(c[0].Admin().Store.Log.Info(t.Context())).Cluster.Leader
	clock := clocks[slices.IndexFunc(c, func(m member) bool { return nameOf(t, m.Node) == leader })]
	clock.Set(-twoDays)
	awaitProblem(t, c[1].Node, "behind those of most servers")
	agent.Must("call", "event.send", "stamped/early")
	mesh.Eventually(t, "the event to be found by its time", func() bool {
		return strings.Contains(c[1].Must("events", "--no-follow", "--since", "1h"), "stamped/early")
	})

	clock.Set(twoDays)
	awaitProblem(t, c[1].Node, "ahead of those of most servers")
	awaitAgeing(t, c[1].Node)
	for _, m := range c {
		m.Run("jobs", "show", earlier).Expect(t, 0, "from before")
		for range 3 {
			id := jobs.ID(submit(m.Node, "web", "cmd.run", "echo it runs"))
			m.Run("jobs", "watch", string(id)).Expect(t, 0, "it runs")
			if time.Since(id.Time()).Abs() > time.Hour {
				t.Errorf("the id %s is not of the time of most servers", id)
			}
		}
	}

	clock.Set(0)
	c.awaitHealthy(t)
	c[0].Run("jobs", "list").Expect(t, 0, earlier)
	c[0].Run("events", "--no-follow", "--since", "1h").Expect(t, 0, earlier, "stamped/early")
}

// A comparison of the clocks waits a second for a silent server, and a clock may be set in that time.
func TestAClockThatIsSetDuringAComparisonDatesNoJob(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 3, newSecret())
	clock := giveClock(t, c[0].Node)
	c.start(t)
	enrol(t, c[1].Node, "web")
	c[2].Stop()
	c[0].AwaitAgent("web")

	// These turns span three comparisons.
	for turn := range 20 {
		clock.Set(time.Duration(turn%2) * -twoDays)
		next := time.After(900 * time.Millisecond)

		if id := jobs.ID(submit(c[0].Node, "web", "test.ping")); time.Since(id.Time()).Abs() > time.Hour {
			t.Fatalf("the id %s is not of the time of most servers", id)
		}
		<-next
	}
}

func TestALoneControllersClockErasesNothing(t *testing.T) {
	t.Parallel()
	n := mesh.NewController(t)
	clock := giveClock(t, n)
	n.Start()
	n.AwaitReady()
	enrol(t, n, "web")
	earlier := submit(n, "web", "test.echo", "from before")
	n.Must("jobs", "watch", earlier)

	n.Stop()
	clock.Set(twoDays)
	n.Start()
	n.AwaitAgent("web")
	mesh.Eventually(t, "status to compare the clocks", func() bool {
		return strings.Contains(n.Run("status").Stdout, "the clock of agent web is 4")
	})
	awaitAgeing(t, n)

	n.Run("exec", "web", "cmd.run", "echo it runs").Expect(t, 0, "it runs")
	n.Run("jobs", "show", earlier).Expect(t, 0, "from before")
}
