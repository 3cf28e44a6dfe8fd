package content

import (
	"context"
	"errors"

	"github.com/brinemesh/brine/controller/internal/versions"
	"github.com/brinemesh/brine/internal/files/trees"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/protocol/bus"
	"github.com/brinemesh/brine/internal/protocol/jobs"
	"github.com/brinemesh/brine/internal/sls/pillar"
	"github.com/brinemesh/brine/internal/sls/tops"
)

// Tops answers trees.OpTops.
func (c *Content) Tops(ctx context.Context, agent string, asked trees.TopsRequest) (jobs.Value, error) {
	if err := c.Versions.CheckSetting(ctx, "master_tops"); err != nil {
		return nil, err
	}
	if c.env().Settings.MasterTops.Len() == 0 {
		return value.EncodeCBOR(value.NewDict())
	}

	defer c.countCompilation(agent, -1)
	if c.countCompilation(agent, 1) > maxCompilationsPerAgent {
		return nil, bus.Errorf(bus.Unavailable, "over %d pillars and tops at once", maxCompilationsPerAgent)
	}

	grains, err := value.DecodeCBORDict(asked.Grains)
	if err != nil {
		return nil, bus.Errorf(bus.Refused, "the request for master_tops: %v", err)
	}

	grant, err := c.Versions.ForAgent(ctx, agent, asked.Version, asked.Reader, versions.BothTrees)
	if err != nil {
		return nil, err
	}
	ctx = withVersion(ctx, grant.Version)

	envs := function.PillarOptions{Saltenv: asked.Saltenv, Pillarenv: asked.Pillarenv}
	env, err := c.servedEnv(ctx, agent, pillar.ClaimedGrains(agent, grains), envs)
	if err != nil {
		return nil, err
	}

	resolved, err := tops.Resolve(&function.Call{Ctx: ctx, Env: env, Job: &function.Job{}})
	if failure, ok := errors.AsType[*tops.Error](err); ok {
		// What a source printed may be a secret, or about other agents.
		c.env().Log.Error().Str("agent", agent).Msg(failure.Error())
		return nil, bus.Errorf(bus.Refused, "%s failed; the controller's log says why", failure.Source)
	}
	if err != nil {
		return nil, err
	}
	return value.EncodeCBOR(resolved)
}
