package runners

import (
	"github.com/brinemesh/brine/internal/builtin/mine"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/protocol/jobs"
)

func (m *Mesh) contentRunners() []function.Function {
	return []function.Function{
		{
			Name: "pillar.show_pillar", Params: "minion:str='*', **kwargs(stand in for grains, but for saltenv and pillarenv)", ReadOnly: true, OldRun: m.showPillar,
			Doc: "Return the pillar that an agent would get now.\n\nsaltenv and pillarenv choose environments.",
		},
		{Name: "pillar.show_top", Params: "minion:str=None, saltenv:str='base'", ReadOnly: true, OldRun: m.showPillarTop, Doc: "Return the pillar files that the top file gives an agent."},
		{Name: "cache.pillar", Params: "tgt, tgt_type:str='glob', **kwargs", ReadOnly: true, OldRun: m.targetedPillars, Doc: "Return agents' pillars as pillar targets see them."},
		{Name: "mine.get", Params: "tgt, fun, tgt_type:str='glob'", ReadOnly: true, Doc: "Return what agents have published under a name.", OldRun: func(c *function.Call) (value.Value, error) {
			target, err := m.target(c)
			if err != nil {
				return nil, err
			}
			return mine.Query(c.Ctx, m.Content.Mine.As(""), target, c.Value("fun"), "")
		}},
		{
			Name: "mine.update", Params: "tgt, tgt_type:str='glob', clear:bool=False, mine_functions=None", OldRun: m.updateMine,
			Doc: "Make agents run their mine_functions and publish the results.",
		},
	}
}

func (m *Mesh) showPillar(c *function.Call) (value.Value, error) {
	if err := m.Fleet.Sync(c.Ctx); err != nil {
		return nil, err
	}
	request := m.Content.RequestFor(c.Str("minion"))
	for name, env := range map[string]*string{"saltenv": &request.Saltenv, "pillarenv": &request.Pillarenv} {
		if given, _ := c.Extra.Delete(value.Str(name)); !value.IsNone(given) {
			*env = value.Text(given)
		}
	}
	compiled, err := m.Content.Compile(c.Ctx, request, c.Extra)
	if err == nil && function.CheckPillar(compiled) != nil {
		c.Retcode = function.RetcodeFailed
	}
	return compiled, err
}

func (m *Mesh) showPillarTop(c *function.Call) (value.Value, error) {
	if err := m.Fleet.Sync(c.Ctx); err != nil {
		return nil, err
	}
	request := m.Content.RequestFor(c.Str("minion"))
	if c.Given("saltenv") {
		request.Saltenv = c.Str("saltenv")
	}
	return m.Content.Top(c.Ctx, request)
}

func (m *Mesh) targetedPillars(c *function.Call) (value.Value, error) {
	ids, err := m.resolve(c)
	if err != nil {
		return nil, err
	}
	pillars, err := m.Content.PillarsOf(c.Ctx, ids)
	shown := value.NewDict()
	for _, id := range ids {
		if _, compiled := pillars[id]; !compiled {
			c.Retcode = function.RetcodeSoftFailure
		}
		shown.Set(id, (*value.Dict)(pillars[id]).Copy())
	}
	return shown, err
}

func (m *Mesh) updateMine(c *function.Call) (value.Value, error) {
	kwargs, err := value.EncodeCBOR(value.NewDict().Set("clear", c.Value("clear")).Set("mine_functions", c.Value("mine_functions")))
	if err != nil {
		return nil, err
	}
	target, err := m.target(c)
	if err != nil {
		return nil, err
	}
	results, err := m.askWith(c, target, jobs.Call{Function: "mine.update", Kwargs: kwargs})
	returned := value.NewDict()
	for _, result := range results {
		if result.Outcome == jobs.Returned {
			returned.Set(result.Agent, value.Readable(result.Value))
		}
		if !result.Succeeded() {
			c.Retcode = function.RetcodeSoftFailure
		}
	}
	return returned, err
}
