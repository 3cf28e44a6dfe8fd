package mesh

import (
	"context"
	"testing"
	"time"

	"github.com/brinemesh/brine/internal/protocol/jobs"
	"github.com/brinemesh/brine/targeting"
)

// Caller runs jobs over a connection that is already open. A test that measures a job
// uses it, so as not to measure how long a busy machine takes to start a command.
type Caller struct {
	// Limits are at first those of `brine exec`.
	Limits jobs.WatchOptions

	t      testing.TB
	client *jobs.Client
}

// Caller connects to this controller until the test ends.
func (n *Node) Caller() Caller {
	n.t.Helper()
	return Caller{
		Limits: jobs.WatchOptions{Timeout: 5 * time.Second, Grace: 10 * time.Second},
		t:      n.t, client: jobs.NewClient(n.Admin()),
	}
}

// Call returns as soon as a function has succeeded on an agent, and ends the test if it does not.
func (c Caller) Call(agent, function string) {
	c.t.Helper()
	ctx, cancel := context.WithTimeout(c.t.Context(), WaitLimit)
	defer cancel()

	id, err := c.client.Submit(ctx, jobs.Request{
		Target: targeting.Target{Type: targeting.List, IDs: []string{agent}},
		Calls:  []jobs.Call{{Function: function}},
	})
	if err != nil {
		c.t.Fatalf("%s on %s: %v", function, agent, err)
	}

	for update, err := range c.client.Watch(ctx, id, c.Limits) {
		switch {
		case err != nil:
			c.t.Fatalf("%s on %s: %v", function, agent, err)
		case update.Result == nil:
		case update.Result.Succeeded():
			return
		default:
			c.t.Fatalf("%s on %s: %+v", function, agent, *update.Result)
		}
	}
	c.t.Fatalf("%s on %s: no result", function, agent)
}
