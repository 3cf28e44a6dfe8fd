package saltutil

import (
	"context"
	"errors"
	"time"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
)

// refreshFunctions only ask the agent to renew what it holds, so they need no worker of their own.
var refreshFunctions = []function.Function{
	{
		Name: "saltutil.refresh_grains", Where: function.InAgent, Run: function.With(refreshGrains),
		Doc: "Collect the grains again.",
	},
	{
		Name: "saltutil.refresh_modules", Where: function.InAgent, ReadOnly: true, Run: function.With(refreshModules),
		Doc: "Load custom code afresh when it is next used.",
	},
	{
		Name: "sys.reload_modules", Where: function.InAgent, ReadOnly: true, Run: function.Plain(reloadModules),
		Doc: "Do the same as saltutil.refresh_modules.",
	},
	{
		Name: "saltutil.refresh_pillar", Where: function.InAgent, Run: function.With(refreshPillar),
		Doc: "Compile the pillar in memory again.",
	},
	{
		Name: "saltutil.pillar_refresh", Where: function.InAgent, Run: function.With(refreshPillar),
		Doc: "Do the same as saltutil.refresh_pillar.",
	},
}

type refreshGrainsArgs struct {
	_             function.KeywordsOnly
	RefreshPillar bool `arg:"refresh_pillar=True" doc:"compile the pillar again too, since it may depend on grains"`
}

func refreshGrains(c *function.Call, a refreshGrainsArgs) (value.Value, error) {
	if err := c.Env.Grains.Refresh(c.Ctx); err != nil {
		return nil, err
	}
	if !a.RefreshPillar || !function.Present(c.Env.Pillar) {
		return value.True, nil
	}

	if err := c.Env.Pillar.Refresh(c.Ctx); err != nil {
		c.Warn("the grains are refreshed, but the pillar cannot be: %v", err)
		c.Retcode = function.RetcodeSoftFailure
	}
	return value.True, nil
}

type refreshModulesArgs struct {
	_ function.KeywordsOnly
	_ function.NoEffect `arg:"async=True" doc:"it takes no time"`
	_ function.IgnoredKeywords
}

func refreshModules(c *function.Call, _ refreshModulesArgs) (value.Value, error) {
	return reloadModules(c)
}

func reloadModules(c *function.Call) (value.Value, error) {
	if function.Present(c.Env.Extensions) {
		c.Env.Extensions.Reload()
	}
	return value.True, nil
}

type refreshPillarArgs struct {
	_       function.NoEffect           `arg:"wait=False" doc:"it always waits"`
	Timeout function.Opt[time.Duration] `arg:"timeout=30" doc:"seconds to wait for the pillar; only a timeout that is given applies"`
	_       function.NoEffect           `arg:"clean_cache=True" doc:"no pillar is cached"`
}

func refreshPillar(c *function.Call, a refreshPillarArgs) (value.Value, error) {
	if !function.Present(c.Env.Pillar) {
		return nil, errors.New("there is no pillar to refresh here")
	}

	ctx := c.Ctx
	if a.Timeout.Given && a.Timeout.Set {
		var cancel context.CancelFunc
		late := errors.New("the pillar was not refreshed within the timeout")
		ctx, cancel = context.WithTimeoutCause(ctx, a.Timeout.Value, late)
		defer cancel()
	}
	if err := c.Env.Pillar.Refresh(ctx); err != nil {
		return nil, err
	}

	refreshed, err := c.Env.Pillar.Current(ctx)
	if err != nil {
		return nil, err
	}
	if function.CheckPillar(refreshed) != nil {
		c.Retcode = function.RetcodeSoftFailure
	}
	return value.True, nil
}
