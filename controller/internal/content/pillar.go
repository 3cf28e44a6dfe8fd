package content

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"time"

	"github.com/brinemesh/brine/controller/internal/approval"
	"github.com/brinemesh/brine/controller/internal/fleet"
	"github.com/brinemesh/brine/internal/files/fileserver"
	"github.com/brinemesh/brine/internal/files/trees"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/secret"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/protocol/bus"
	"github.com/brinemesh/brine/internal/sls/pillar"
)

const (
	// maxCompilationsPerAgent keeps one agent from taking every turn.
	maxCompilationsPerAgent = 3

	// joinAfter is how long a compilation runs before a repeat of its request can join it.
	joinAfter = 500 * time.Millisecond
	// An agent that sends no nonce repeats a request after 8 s. What it asks sooner is a new one, and wants fresh data.
	joinWithoutNonceAfter = 6 * time.Second
)

// inPillar marks the context of a compilation.
type inPillar struct{}

func (c *Content) compiler(tree trees.Tree) *pillar.Local {
	env := *c.env()
	env.Files = fileserver.NewClient(tree.States, "")
	return &pillar.Local{Tree: fileserver.NewClient(tree.Pillar, ""), Env: &env, MineFor: c.Mine.As, ForOthers: true}
}

// Top returns the pillar files that the top file gives an agent, by environment.
func (c *Content) Top(ctx context.Context, request pillar.Request) (*value.Dict, error) {
	tree, _, err := c.tree(ctx)
	if err != nil {
		return nil, err
	}
	return c.compiler(tree).Top(ctx, request)
}

// compile takes the request's grains on trust.
func (c *Content) compile(ctx context.Context, tree trees.Tree, request pillar.Request) (*value.Dict, error) {
	compiled, _, err := c.compileWithin(ctx, tree, request, nil)
	return compiled, err
}

// compileWithin is pillar.Local.CompileWithin, once there is a free slot.
func (c *Content) compileWithin(
	ctx context.Context, tree trees.Tree, request pillar.Request, approved *value.Dict,
) (*value.Dict, []string, error) {
	// A nested compilation would wait for a slot while it holds one.
	if ctx.Value(inPillar{}) != nil {
		return nil, nil, errNestedPillar
	}

	select {
	case c.compiling <- struct{}{}:
		defer func() { <-c.compiling }()
	case <-ctx.Done():
		return nil, nil, ctx.Err()
	}
	return c.compiler(tree).CompileWithin(context.WithValue(ctx, inPillar{}, true), request, approved)
}

var errNestedPillar = bus.Errorf(bus.Refused, "a pillar template cannot compile a pillar")

// compileClaimed compiles with the grains that an agent has sent. If they wait for approval, the pillar holds only that
// error.
func (c *Content) compileClaimed(
	ctx context.Context, tree trees.Tree, request pillar.Request,
) (compiled *value.Dict, err error) {
	claim := approval.Claim{
		Agent: request.ID, Grains: request.Grains, Request: "pillar " + request.Saltenv + ":" + request.Pillarenv,
	}
	err = c.Approvals.Decide(ctx, claim, func(approved *value.Dict) (further []string, err error) {
		compiled, further, err = c.compileWithin(ctx, tree, request, approved)
		for i, file := range further {
			further[i] = "the pillar file " + file
		}
		return further, err
	})

	if refused, ok := errors.AsType[*approval.RefusedError](err); ok {
		return (&function.PillarError{Messages: []string{refused.Error()}}).Data(), nil
	}
	return compiled, err
}

// Compile returns the pillar that an agent would get from the trees being served. A broken one has "_errors".
// Grains in supposed stand in for the agent's, and then all count as approved.
func (c *Content) Compile(ctx context.Context, request pillar.Request, supposed *value.Dict) (*value.Dict, error) {
	tree, _, err := c.tree(ctx)
	if err != nil {
		return nil, err
	}
	if supposed.Len() == 0 {
		return c.compileClaimed(ctx, tree, request)
	}

	request.Grains = request.Grains.Copy().Update(supposed)
	return c.compile(ctx, tree, request)
}

func (c *Content) countCompilation(agent string, step int) int {
	c.mu.Lock()
	defer c.mu.Unlock()
	count := c.compilingFor[agent] + step
	c.compilingFor[agent] = count
	if count == 0 {
		delete(c.compilingFor, agent)
	}
	return count
}

// Pillar answers trees.OpPillar.
func (c *Content) Pillar(ctx context.Context, agent string, asked trees.PillarRequest) (trees.Versioned, error) {
	request := pillar.Request{ID: agent, Saltenv: asked.Saltenv, Pillarenv: asked.Pillarenv}
	var grainsErr, overrideErr error
	request.Grains, grainsErr = value.DecodeCBORDict(asked.Grains)
	request.Override, overrideErr = value.DecodeCBORDict(asked.Override)
	if err := cmp.Or(grainsErr, overrideErr); err != nil {
		return trees.Versioned{}, bus.Errorf(bus.Refused, "the pillar request: %v", err)
	}
	tree, version, err := c.tree(ctx)
	if err != nil {
		return trees.Versioned{}, err
	}

	terms, err := repeatableOf(ctx, agent, asked, tree, version)
	if err != nil {
		return trees.Versioned{}, err
	}
	reply, err := bus.Once(ctx, c.fleet.Store, terms, func() (trees.Versioned, error) {
		return c.answer(ctx, tree, request)
	})
	reply.Version = version
	return reply, err
}

// repeatableOf says which requests one compilation answers: the repeats of one, for as long as the tree stays the same.
func repeatableOf(
	ctx context.Context, agent string, asked trees.PillarRequest, tree trees.Tree, version string,
) (bus.Repeatable, error) {
	terms := bus.Repeatable{After: joinAfter, Unique: true}
	if asked.Nonce == "" {
		// Nothing tells this agent's repeats from a request that it makes after an edit, but the tree itself.
		terms = bus.Repeatable{After: joinWithoutNonceAfter}
		if manifest, err := tree.Pillar.Manifest(ctx, ""); err == nil {
			version += " " + manifest.Version
		} else if ctx.Err() != nil {
			return terms, err
		}
	}

	identity := bus.Encode([]any{
		agent, asked.Nonce, version, asked.Grains, asked.Saltenv, asked.Pillarenv, asked.Override,
	})
	terms.Key = fmt.Sprintf("%x", sha256.Sum256(identity))
	return terms, nil
}

// answer compiles the pillar for an agent's own request.
func (c *Content) answer(
	ctx context.Context, tree trees.Tree, request pillar.Request,
) (reply trees.Versioned, err error) {
	defer c.countCompilation(request.ID, -1)
	if c.countCompilation(request.ID, 1) > maxCompilationsPerAgent {
		return reply, bus.Errorf(bus.Unavailable, "over %d pillars at once", maxCompilationsPerAgent)
	}
	if err := c.Approvals.NoteRequest(ctx, request.ID, request.Grains); err != nil {
		return reply, err
	}

	ctx, secrets := secret.Collect(ctx)
	compiled, err := c.compileClaimed(ctx, tree, request)
	if err != nil {
		return reply, err
	}
	if c.pillarEvents && c.refreshEvents.Allow() {
		c.fleet.Events.Fire("minion/refresh/"+request.ID,
			value.NewDict().Set("Minion data cache refresh", value.Str(request.ID)))
	}

	// The agent is told which values are secrets, so that it keeps them out of its log.
	for _, text := range secrets.In(compiled) {
		reply.Secrets = append(reply.Secrets, []byte(text))
	}
	reply.Data, err = value.EncodeCBOR(compiled)
	if err != nil {
		return trees.Versioned{}, bus.Errorf(bus.Refused, "the pillar cannot be sent: %v", err)
	}
	return reply, nil
}

// RequestFor returns the request that an agent would make, as far as the controller knows.
func (c *Content) RequestFor(id string) pillar.Request {
	record := c.fleet.Record(id)
	return pillar.Request{ID: id, Grains: lastGrains(record), Saltenv: record.Saltenv, Pillarenv: record.Pillarenv}
}

// lastGrains also serves an agent that has only ever run `brine call`.
func lastGrains(record fleet.Record) *value.Dict {
	return cmp.Or((*value.Dict)(record.Grains), record.ApprovedGrains())
}
