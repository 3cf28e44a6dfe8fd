//go:build unix

package cluster

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/brinemesh/brine/e2e/internal/mesh"
	"github.com/brinemesh/brine/internal/protocol/bus"
	"github.com/brinemesh/brine/internal/protocol/jobs"
)

const controllerSchedule = `schedule:
  tick: {function: test.arg, cron: '* * * * * *', metadata: {}, jid_include: false}
  boot: {function: test.arg, days: 1, run_on_start: true}
  unsent: {function: test.arg, days: 1}
  sent: {function: test.arg, days: 1}
  broken: {function: test.arg, cron: never}`

// scheduledRuns returns the ids in the stored salt/run events that end in a suffix, by schedule.
func scheduledRuns(t *testing.T, client *jobs.Client, since time.Time, suffix string) map[string][]jobs.ID {
	runs := map[string][]jobs.ID{}
	match := func(tag string) bool { return strings.HasPrefix(tag, "salt/run/") && strings.HasSuffix(tag, suffix) }
	for event, err := range client.Events(t.Context(), jobs.EventOptions{Since: since, Stored: true, Match: match}) {
		var data struct {
			JID      jobs.ID
			Schedule string
		}
		if err != nil || event.Data.Decode(&data) != nil {
			return nil
		}
		runs[data.Schedule] = append(runs[data.Schedule], data.JID)
	}

	return runs
}

func TestScheduledRunnersFireOnceOverAFailover(t *testing.T) {
	t.Parallel()
	began := time.Now()
	c := newCluster(t, 3, newSecret(), controllerSchedule)
	for i, name := range []string{"a-steward", "b", "c"} {
		c[i].Set("node_name: " + name)
	}
	c.start(t)
	c[0].AwaitLog("scheduled job broken: cron")
	control := c[2].Admin()
	client := jobs.NewClient(control)
	var returned map[string][]jobs.ID
	awaitReturns := func(names ...string) {
		t.Helper()
		ticks := len(returned["tick"]) + 3
		mesh.Eventually(t, "more scheduled runs", func() bool {
			returned = scheduledRuns(t, client, began, "/ret")
			return len(returned["tick"]) >= ticks && !slices.ContainsFunc(names, func(name string) bool { return returned[name] == nil })
		})
	}
	awaitReturns("boot")

	// The steward dies with two runs committed, of which it has submitted one.
	type record struct {
		Pending []byte `json:"pending,omitempty"`
	}
	for _, name := range []string{"unsent", "sent"} {
		submission := jobs.Submission{ID: jobs.NewID(), Nonce: name, Request: jobs.Request{Runner: true, Schedule: name, Calls: []jobs.Call{{Function: "test.arg"}}}}
		if name == "sent" {
			must(jobs.OpSubmit.Call(t.Context(), control, submission))
		}
		must(bus.OpenBucket[record](control.Store, bus.Schedule).Change(t.Context(), name, func(r *record) bool {
			r.Pending = bus.Encode(submission)
			return true
		}))
	}
	c[0].Kill()
	awaitReturns("unsent", "sent")
	awaitReturns()
	c[0].Start()
	c.awaitHealthy(t)
	awaitReturns()
	awaitReturns()

	var started map[string][]jobs.ID
	mesh.Eventually(t, "the stored events", func() bool {
		started = scheduledRuns(t, client, began, "/new")
		return started != nil
	})
	for _, name := range []string{"boot", "unsent", "sent"} {
		if len(started[name]) != 1 {
			t.Errorf("%s ran as %v, not once", name, started[name])
		}
	}
	seconds := map[string]jobs.ID{}
	for _, id := range started["tick"] {
		var stamps map[string]string
		must(0, must(client.Lookup(t.Context(), id)).Job.Metadata.Decode(&stamps))
		if other, twice := seconds[stamps["_TS"]]; twice {
			t.Errorf("%s and %s both ran for %q", other, id, stamps["_TS"])
		}
		seconds[stamps["_TS"]] = id
	}
}
