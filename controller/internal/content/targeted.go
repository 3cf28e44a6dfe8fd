package content

import (
	"context"
	"maps"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/brinemesh/brine/internal/files/trees"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/protocol/bus"
	"github.com/brinemesh/brine/targeting"
)

// targetedTTL is how long a pillar compiled for targeting is used again while its tree and grains stay the same.
const targetedTTL = time.Minute

type pillarInputs struct {
	tree, grains, saltenv, pillarenv string
	// approved is replaced, and so differs, whenever the agent's record is written.
	approved *targeting.Data
}

type targetedPillar struct {
	// from names all that it was compiled from.
	from pillarInputs
	// done is closed when the compilation has ended, and has set data and expires under Content.mu.
	done    chan struct{}
	data    *value.Dict
	expires time.Time
}

func (p *targetedPillar) isStaleLocked() bool {
	return !p.expires.IsZero() && !time.Now().Before(p.expires)
}

// PillarsOf returns agents' pillars for a target to match. They are compiled
// here and now, so that no pillar is ever stored. An agent whose pillar is broken is left out.
func (c *Content) PillarsOf(ctx context.Context, ids []string) (map[string]*targeting.Data, error) {
	if ctx.Value(inPillar{}) != nil {
		return nil, bus.Errorf(bus.Refused, "a pillar template cannot target by pillar")
	}

	tree, _, err := c.tree(ctx)
	if err != nil {
		return nil, err
	}

	treeID, err := tree.ID(ctx)
	if err != nil {
		return nil, bus.Errorf(bus.Refused, "the pillar tree: %v", err)
	}

	found := make([]*value.Dict, len(ids))
	var group errgroup.Group

	// Half of the slots stay free for the agents' own requests.
	group.SetLimit(max(1, cap(c.compiling)/2))
	for i, id := range ids {
		group.Go(func() (err error) {
			found[i], err = c.pillarForTarget(ctx, tree, treeID, id)
			return err
		})
	}

	if err := group.Wait(); err != nil {
		return nil, err
	}

	pillars := make(map[string]*targeting.Data, len(ids))
	for i, id := range ids {
		if function.CheckPillar(found[i]) == nil {
			pillars[id] = (*targeting.Data)(found[i])
		}
	}
	return pillars, nil
}

// pillarForTarget joins a compilation from the same inputs, so that a command which asks again starts no other.
func (c *Content) pillarForTarget(ctx context.Context, tree trees.Tree, treeID, id string) (*value.Dict, error) {
	request, record := c.RequestFor(id), c.fleet.Record(id)
	from := pillarInputs{treeID, record.GrainsDigest, request.Saltenv, request.Pillarenv, record.Approval.Grains}

	for {
		shared, isNew := c.shareTargeted(id, from)
		if isNew {
			data, err := c.compileClaimed(ctx, tree, request)
			c.endTargeted(shared, data)
			return data, err
		}

		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-shared.done:
		}
		// Without data, its caller has given up, and this one tries for itself.
		if shared.data != nil {
			return shared.data, nil
		}
	}
}

// shareTargeted returns the pillar that is kept or being compiled, or else a new one, which the caller must end.
func (c *Content) shareTargeted(id string, from pillarInputs) (shared *targetedPillar, isNew bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if known := c.targeted[id]; known != nil && known.from == from && !known.isStaleLocked() {
		return known, false
	}

	shared = &targetedPillar{from: from, done: make(chan struct{})}
	c.targeted[id] = shared
	return shared, true
}

func (c *Content) endTargeted(shared *targetedPillar, data *value.Dict) {
	c.mu.Lock()
	defer c.mu.Unlock()
	shared.data, shared.expires = data, time.Now()
	// What breaks a pillar may pass, and leave no trace in the tree.
	if data != nil && function.CheckPillar(data) == nil {
		shared.expires = shared.expires.Add(targetedTTL)
	}
	close(shared.done)
}

// DropStale frees the pillars that targeting no longer uses.
func (c *Content) DropStale() {
	c.mu.Lock()
	defer c.mu.Unlock()
	maps.DeleteFunc(c.targeted, func(_ string, known *targetedPillar) bool { return known.isStaleLocked() })
}
