package content

import (
	"cmp"
	"context"
	"maps"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/brinemesh/brine/bus"
	"github.com/brinemesh/brine/internal/fileserver"
	"github.com/brinemesh/brine/internal/module"
	"github.com/brinemesh/brine/internal/pillar"
	"github.com/brinemesh/brine/internal/trees"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/targeting"
)

const (
	// maxCompilationsPerAgent keeps one agent from taking every turn.
	maxCompilationsPerAgent = 3
	// targetedFor is how long a pillar compiled for targeting is used again while its tree and grains stay the same.
	targetedFor = time.Minute
)

// inPillar marks the context of a compilation.
type inPillar struct{}

func (c *Content) compiler(tree trees.Tree) *pillar.Local {
	env := *c.env
	env.Files = fileserver.NewClient(tree.States, "")
	return &pillar.Local{Tree: fileserver.NewClient(tree.Pillar, ""), Env: &env, MineFor: c.Mine.As}
}

// Top returns the pillar files that the top file gives an agent, by environment.
func (c *Content) Top(ctx context.Context, request pillar.Request) (*value.Dict, error) {
	tree, _, err := c.tree(ctx, "")
	if err != nil {
		return nil, err
	}
	return c.compiler(tree).Top(ctx, request)
}

func (c *Content) compile(ctx context.Context, tree trees.Tree, request pillar.Request) (*value.Dict, error) {
	if ctx.Value(inPillar{}) != nil {
		return nil, bus.Errorf(bus.Refused, "a pillar template cannot compile a pillar")
	}
	select {
	case c.compiling <- struct{}{}:
		defer func() { <-c.compiling }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	return c.compiler(tree).Compile(context.WithValue(ctx, inPillar{}, true), request)
}

// Compile returns an agent's pillar from the trees being served. A broken one has "_errors".
func (c *Content) Compile(ctx context.Context, request pillar.Request) (*value.Dict, error) {
	tree, _, err := c.tree(ctx, "")
	if err != nil {
		return nil, err
	}
	return c.compile(ctx, tree, request)
}

func (c *Content) countCompilation(agent string, step int) int {
	c.mu.Lock()
	defer c.mu.Unlock()
	count := c.compilingFor[agent] + step
	if c.compilingFor[agent] = count; count == 0 {
		delete(c.compilingFor, agent)
	}
	return count
}

// Pillar answers trees.OpPillar.
func (c *Content) Pillar(ctx context.Context, agent string, asked trees.PillarRequest) (trees.Versioned, error) {
	defer c.countCompilation(agent, -1)
	if c.countCompilation(agent, 1) > maxCompilationsPerAgent {
		return trees.Versioned{}, bus.Errorf(bus.Unavailable, "over %d pillars at once", maxCompilationsPerAgent)
	}
	request := pillar.Request{ID: agent, Saltenv: asked.Saltenv, Pillarenv: asked.Pillarenv}
	var grainsErr, overrideErr error
	request.Grains, grainsErr = value.DecodeCBORDict(asked.Grains)
	request.Override, overrideErr = value.DecodeCBORDict(asked.Override)
	if err := cmp.Or(grainsErr, overrideErr); err != nil {
		return trees.Versioned{}, bus.Errorf(bus.Refused, "the pillar request: %v", err)
	}
	tree, version, err := c.tree(ctx, asked.Version)
	if err != nil {
		return trees.Versioned{}, err
	}
	compiled, err := c.compile(ctx, tree, request)
	if err != nil {
		return trees.Versioned{}, err
	}
	if c.pillarEvents && c.refreshEvents.Allow() {
		c.fleet.Events.Fire("minion/refresh/"+agent, value.NewDict().Set("Minion data cache refresh", value.Str(agent)))
	}
	data, err := value.EncodeCBOR(compiled)
	if err != nil {
		err = bus.Errorf(bus.Refused, "the pillar cannot be sent: %v", err)
	}
	return trees.Versioned{Version: version, Data: data}, err
}

// RequestFor returns the request that an agent would make, as far as the controller knows.
func (c *Content) RequestFor(id string) pillar.Request {
	record := c.fleet.Record(id)
	return pillar.Request{ID: id, Grains: (*value.Dict)(record.Grains), Saltenv: record.Saltenv, Pillarenv: record.Pillarenv}
}

type targetedPillar struct {
	// from names all that it was compiled from.
	from     [4]string
	compiled time.Time
	data     *value.Dict
}

// PillarsOf returns agents' pillars for a target to match. They are compiled
// here and now, so that no pillar is ever stored. An agent whose pillar is broken is left out.
func (c *Content) PillarsOf(ctx context.Context, ids []string) (map[string]*targeting.Data, error) {
	if ctx.Value(inPillar{}) != nil {
		return nil, bus.Errorf(bus.Refused, "a pillar template cannot target by pillar")
	}
	tree, _, err := c.tree(ctx, "")
	if err != nil {
		return nil, err
	}
	treeID, err := tree.ID(ctx)
	if err != nil {
		return nil, bus.Errorf(bus.Refused, "the pillar tree: %v", err)
	}
	found := make([]*value.Dict, len(ids))
	var group errgroup.Group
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
		if module.CheckPillar(found[i]) == nil {
			pillars[id] = (*targeting.Data)(found[i])
		} else if c.broken.Fresh(treeID) {
			c.env.Log.Warn().Msgf("the pillar of %s is broken, so no pillar target matches it: see `brine run pillar.show_pillar %[1]s`", id)
		}
	}
	return pillars, nil
}

func (c *Content) pillarForTarget(ctx context.Context, tree trees.Tree, treeID, id string) (*value.Dict, error) {
	request := c.RequestFor(id)
	from := [4]string{treeID, c.fleet.Record(id).GrainsDigest, request.Saltenv, request.Pillarenv}
	c.mu.Lock()
	known := c.targeted[id]
	c.mu.Unlock()
	if known.from == from && time.Since(known.compiled) < targetedFor {
		return known.data, nil
	}
	data, err := c.compile(ctx, tree, request)
	if err == nil {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.targeted[id] = targetedPillar{from, time.Now(), data}
	}
	return data, err
}

// DropStale frees the pillars that targeting no longer uses.
func (c *Content) DropStale() {
	c.mu.Lock()
	defer c.mu.Unlock()
	maps.DeleteFunc(c.targeted, func(_ string, known targetedPillar) bool { return time.Since(known.compiled) > targetedFor })
}
