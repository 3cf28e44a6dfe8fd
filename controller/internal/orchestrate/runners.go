package orchestrate

import (
	"errors"
	"time"

	"github.com/brinemesh/brine/controller/internal/dispatch"
	"github.com/brinemesh/brine/internal/builtin/saltutil"
	statemodule "github.com/brinemesh/brine/internal/builtin/state"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/protocol/bus"
)

const (
	environments = "pillar:dict=None, pillarenv:str=None, pillar_enc:str=None"
	// takeoverPatience is how long a successor tries to get the files and the pillar that its steps need.
	takeoverPatience = 30 * time.Second
)

// Runners returns the runners that orchestrate, and those that call execution functions.
func (m *Mesh) Runners() []function.Function {
	var runners []function.Function
	for _, name := range []string{"state.orchestrate", "state.orch", "state.sls"} {
		runners = append(runners, function.Function{
			Name: name, Params: "mods, saltenv:str='base', test:bool=None, exclude=None, " + environments + ", ~orchestration_jid=None(the runner's own jid serves)",
			Resumable: true, Outputter: "highstate", OldRun: m.orchestrateSLS,
			Doc: "Run SLS files on the controller, whose salt.* steps start jobs.\n\nIf the controller stops, another carries on from the step that it had reached.",
		})
	}
	for _, name := range []string{"state.orchestrate_show_sls", "state.orch_show_sls"} {
		runners = append(runners, function.Function{
			Name: name, Params: "mods, saltenv:str='base', test:bool=None, ~queue=False(orchestrations never wait for each other), " + environments, OldRun: m.showSLS,
			Doc: "Return an orchestration as it renders.",
		})
	}
	return append(runners,
		function.Function{
			Name: "state.orchestrate_high", Params: "data, test:bool=None, ~queue=False(orchestrations never wait for each other), pillar:dict=None, **kwargs(go to state.high)", Resumable: true, Outputter: "highstate",
			Doc: "Run an orchestration that is given as high data.",
			OldRun: func(c *function.Call) (value.Value, error) {
				return m.orchestrate(c, "state.high", passed(c, "data", "test", "pillar"))
			},
		},
		function.Function{
			Name: "state.orchestrate_single", Params: "fun:str, name, test:bool=None, ~queue=False(orchestrations never wait for each other), pillar:dict=None, **kwargs(are the step's arguments)", Resumable: true, Outputter: "highstate",
			Doc: "Run one step of an orchestration.",
			OldRun: func(c *function.Call) (value.Value, error) {
				return m.orchestrate(c, "state.single", passed(c, "fun", "name", "test", "pillar"))
			},
		},
		function.Function{Name: "salt.cmd", Params: "fun:str, *args, with_pillar:bool=False, **kwargs(go to the function)", Relays: true, OldRun: m.callHere, Doc: "Run an execution function on the controller."},
		function.Function{
			Name: "salt.execute", Params: "tgt, fun:str, arg:list=None, *, tgt_type:str='glob', kwarg:dict=None, " + saltutil.JobParams, OldRun: m.execute,
			Doc: "Run a function on agents, and return what each returned.",
		},
	)
}

// passed returns the named arguments and all further ones, as keywords.
func passed(c *function.Call, names ...string) *value.Dict {
	keywords := value.NewDict()
	for _, name := range names {
		keywords.Set(name, c.Value(name))
	}
	return keywords.Update(c.Extra)
}

// here returns a call in the same job that reaches execution functions.
func (m *Mesh) here(c *function.Call) (*function.Call, error) {
	env, err := m.Env(c.Ctx)
	return &function.Call{Ctx: c.Ctx, Env: env, Job: c.Job}, err
}

func (m *Mesh) orchestrateSLS(c *function.Call) (value.Value, error) {
	data, err := m.orchestrate(c, "state.sls", passed(c, "mods", "saltenv", "test", "exclude", "pillar", "pillarenv", "pillar_enc"))
	return value.NewDict().Set("data", data).Set("outputter", value.Str("highstate")).Set("retcode", value.Int(c.Retcode)), err
}

// orchestrate returns the result of a function of the state module, under the controller's id.
func (m *Mesh) orchestrate(c *function.Call, fun string, keywords *value.Dict) (value.Value, error) {
	owned := dispatch.OwnershipOf(c.Ctx)
	if owned == nil {
		return nil, errors.New("an orchestration is a job of its own; start it with saltutil.runner")
	}
	r, err := newRun(m, owned)
	if err != nil {
		if bus.CodeOf(err) != bus.Refused {
			owned.Abandon(err)
		}
		return nil, err
	}
	defer r.cancelOpen(c.Ctx)
	for giveUp := time.Now().Add(takeoverPatience); ; {
		results, err := r.attempt(c, fun, keywords)
		if r.reached || !r.journal.planned || time.Now().After(giveUp) || !bus.Pause(c.Ctx, 5*retryEvery) {
			return value.NewDict().Set(owned.Job.Targets[0], results), err
		}
	}
}

func (r *run) attempt(c *function.Call, fun string, keywords *value.Dict) (value.Value, error) {
	inner, err := r.mesh.here(c)
	if err != nil {
		// Nothing has run yet, so a store that is away, as in an election, only puts the start off.
		if !r.journal.planned && bus.CodeOf(err) == bus.Unavailable {
			r.Abandon(err)
		}
		return nil, err
	}
	inner.Ctx, inner.Env.Controller = statemodule.WithKeeper(c.Ctx, r), steps{r}
	// Each step's stored result is its progress event.
	inner.Env.Opts.Set("state_events", value.False)
	results, err := inner.Run(fun, nil, keywords)
	c.Retcode = min(inner.Retcode, function.RetcodeFailed)
	return results, err
}

func (m *Mesh) showSLS(c *function.Call) (value.Value, error) {
	inner, err := m.here(c)
	if err != nil {
		return nil, err
	}
	shown, err := inner.Run("state.show_sls", nil, passed(c, "mods", "saltenv", "test", "pillar", "pillarenv", "pillar_enc"))
	c.Retcode = inner.Retcode
	return value.NewDict().Set(m.ID, shown), err
}

func (m *Mesh) callHere(c *function.Call) (value.Value, error) {
	inner, err := m.here(c)
	if err != nil {
		return nil, err
	}
	if !c.Bool("with_pillar") {
		inner = inner.Derive(function.Overlay{Pillar: value.NewDict()})
	}
	returned, err := inner.Run(c.Str("fun"), c.Rest, c.Extra)
	c.Retcode = inner.Retcode
	return returned, err
}

func (m *Mesh) execute(c *function.Call) (value.Value, error) {
	finished, err := m.Run(c, "", saltutil.AgentOrder(c, c.Str("fun"), c.List("arg"), c.Dict("kwarg")))
	if err != nil {
		return nil, err
	}
	saltutil.NoteFailures(c, finished[0])
	returns := value.NewDict()
	for _, answer := range finished[0].Answers {
		if answer.Missing != "" {
			answer.Value = value.False
		}
		returns.Set(answer.Agent, answer.Value)
	}
	return returns, nil
}
