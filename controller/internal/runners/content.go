package runners

import (
	"github.com/brinemesh/brine/internal/builtin/mine"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/protocol/jobs"
)

func (r *Runners) contentRunners() []function.Function {
	return []function.Function{
		{
			Name: "pillar.show_pillar", Run: function.With(r.showPillar), ReadOnly: true,
			Doc: "Return the pillar that an agent would get now.\n\nsaltenv and pillarenv choose environments.",
		},
		{
			Name: "pillar.show_top", Run: function.With(r.showPillarTop), ReadOnly: true,
			Doc: "Return the pillar files that the top file gives an agent.",
		},
		{
			Name: "cache.grains", Run: function.With(r.cachedGrains), ReadOnly: true,
			Doc: "Return the grains that agents last reported.",
		},
		{
			Name: "cache.pillar", Run: function.With(r.targetedPillars), ReadOnly: true,
			Doc: "Return agents' pillars as pillar targets see them.",
		},
		{
			Name: "mine.get", Run: function.With(r.getMine, function.Positional("tgt", "fun", "tgt_type")), ReadOnly: true,
			Doc: "Return what agents have published under a name.",
		},
		{
			Name: "mine.update", Run: function.With(r.updateMine),
			Doc: "Make agents run their mine_functions and publish the results.",
		},
	}
}

type showPillarArgs struct {
	Minion string      `arg:"minion=*" doc:"the agent's id"`
	Extra  *value.Dict `arg:"**kwargs" doc:"stand in for grains, but for saltenv and pillarenv"`
}

func (r *Runners) showPillar(c *function.Call, a showPillarArgs) (value.Value, error) {
	if err := r.Fleet.Sync(c.Ctx); err != nil {
		return nil, err
	}

	request := r.Content.RequestFor(a.Minion)
	for name, env := range map[string]*string{"saltenv": &request.Saltenv, "pillarenv": &request.Pillarenv} {
		if given, _ := a.Extra.Delete(value.Str(name)); !value.IsNone(given) {
			*env = value.Text(given)
		}
	}

	compiled, err := r.Content.Compile(c.Ctx, request, a.Extra)
	if err != nil {
		return nil, err
	}
	if function.CheckPillar(compiled) != nil {
		c.Retcode = function.RetcodeFailed
	}
	return compiled, nil
}

type showTopArgs struct {
	Minion  string               `arg:"minion=None" doc:"the agent's id"`
	Saltenv function.Opt[string] `arg:"saltenv=base" doc:"the environment; the agent's own unless given"`
}

func (r *Runners) showPillarTop(c *function.Call, a showTopArgs) (value.Value, error) {
	if err := r.Fleet.Sync(c.Ctx); err != nil {
		return nil, err
	}

	request := r.Content.RequestFor(a.Minion)
	if a.Saltenv.Given {
		request.Saltenv = a.Saltenv.Value
	}
	return r.Content.Top(c.Ctx, request)
}

type cacheArgs struct {
	targetArgs
	_ function.IgnoredKeywords
}

func (r *Runners) cachedGrains(c *function.Call, a cacheArgs) (value.Value, error) {
	ids, err := r.resolve(c, a.targetArgs)
	if err != nil {
		return nil, err
	}

	grains := value.NewDict()
	for _, id := range ids {
		// Agents share the parts that are equal, which a template must not see.
		grains.Set(id, value.Clone((*value.Dict)(r.Fleet.Record(id).Grains).Copy()))
	}
	return grains, nil
}

func (r *Runners) targetedPillars(c *function.Call, a cacheArgs) (value.Value, error) {
	ids, err := r.resolve(c, a.targetArgs)
	if err != nil {
		return nil, err
	}
	pillars, err := r.Content.PillarsOf(c.Ctx, ids)
	if err != nil {
		return nil, err
	}

	shown := value.NewDict()
	for _, id := range ids {
		if _, compiled := pillars[id]; !compiled {
			c.Retcode = function.RetcodeSoftFailure
		}
		shown.Set(id, (*value.Dict)(pillars[id]).Copy())
	}
	return shown, nil
}

type getMineArgs struct {
	targetArgs
	Fun value.Value `arg:"fun" doc:"the name under which the data was published, or several"`
}

func (r *Runners) getMine(c *function.Call, a getMineArgs) (value.Value, error) {
	target, err := r.target(c, a.targetArgs)
	if err != nil {
		return nil, err
	}
	return mine.Query(c.Ctx, r.Content.Mine.As(""), target, a.Fun, "")
}

type updateMineArgs struct {
	targetArgs
	Clear     bool        `arg:"clear=False" doc:"remove the agents' other entries"`
	Functions value.Value `arg:"mine_functions=None" doc:"the functions to run, in place of the agents' own mine_functions"`
}

func (r *Runners) updateMine(c *function.Call, a updateMineArgs) (value.Value, error) {
	kwargs, err := value.EncodeCBOR(value.NewDict().Set("clear", value.Bool(a.Clear)).Set("mine_functions", a.Functions))
	if err != nil {
		return nil, err
	}
	target, err := r.target(c, a.targetArgs)
	if err != nil {
		return nil, err
	}

	results, err := r.askWith(c, target, jobs.Call{Function: "mine.update", Kwargs: kwargs}, timeoutArgs{})
	if err != nil {
		return nil, err
	}

	returned := value.NewDict()
	for _, result := range results {
		if result.Outcome == jobs.Returned {
			returned.Set(result.Agent, value.Readable(result.Value))
		}
		if !result.Succeeded() {
			c.Retcode = function.RetcodeSoftFailure
		}
	}
	return returned, nil
}
