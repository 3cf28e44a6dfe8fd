package controller

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"sync"

	"github.com/brinemesh/brine/internal/files/gitfs"
	"github.com/brinemesh/brine/internal/protocol/bus"
)

// fetchRequest asks one controller to fetch its git remotes.
type fetchRequest struct {
	// ID lets a repeat wait for the fetch that is under way.
	ID        string          `json:"id"`
	Selection gitfs.Selection `json:"selection"`
}

func opFetch(controller string) bus.ControlOp[fetchRequest, []gitfs.Outcome] {
	return bus.ControlOp[fetchRequest, []gitfs.Outcome]("git.fetch." + bus.Token(controller))
}

func (c *controller) fetchHere(ctx context.Context, request fetchRequest) ([]gitfs.Outcome, error) {
	ctx = context.WithoutCancel(ctx) // a fetch has limits of its own, longer than a request's
	shared, _, _ := c.fetches.Do(request.ID, func() (any, error) {
		return c.content.Own.Update(ctx, request.Selection), nil
	})
	outcomes, _ := shared.([]gitfs.Outcome)
	return outcomes, nil
}

// followRemotes polls the git remotes. When one has changed it has the other controllers fetch too, so that they soon
// agree.
func (c *controller) followRemotes(ctx context.Context) {
	c.content.Own.Run(ctx, func(changed gitfs.Selection) { c.fetchElsewhere(ctx, changed) })
}

// fetchEverywhere returns the outcomes of every controller that runs. One that is down fetches when it starts.
func (c *controller) fetchEverywhere(ctx context.Context, selection gitfs.Selection) []gitfs.Outcome {
	elsewhere := make(chan []gitfs.Outcome, 1)
	go func() { elsewhere <- c.fetchElsewhere(ctx, selection) }()
	return append(c.content.Own.Update(ctx, selection), <-elsewhere...)
}

func (c *controller) fetchElsewhere(ctx context.Context, selection gitfs.Selection) []gitfs.Outcome {
	members := c.leases.Members()
	outcomes := make([][]gitfs.Outcome, len(members))
	var asking sync.WaitGroup
	for i, member := range members {
		if member.Alive && member.Name != c.node.Name {
			asking.Go(func() { outcomes[i] = c.fetchOn(ctx, member.Name, selection) })
		}
	}

	asking.Wait()
	return slices.Concat(outcomes...)
}

func (c *controller) fetchOn(ctx context.Context, name string, selection gitfs.Selection) []gitfs.Outcome {
	runs := func(member bus.Member) bool { return member.Name == name && member.Alive }
	request := fetchRequest{ID: rand.Text(), Selection: selection}

	for {
		outcomes, err := opFetch(name).Call(ctx, c.control, request)
		if bus.CodeOf(err) == bus.Unknown && ctx.Err() == nil && slices.ContainsFunc(c.leases.Members(), runs) {
			continue // a fetch may outlast the timeout of a call
		}
		if err != nil {
			outcomes = []gitfs.Outcome{{Problem: err.Error()}}
		}

		for i, outcome := range outcomes {
			if outcome.Problem != "" {
				outcomes[i].Problem = fmt.Sprintf("controller %s: %s", name, outcome.Problem)
			}
		}
		return outcomes
	}
}
