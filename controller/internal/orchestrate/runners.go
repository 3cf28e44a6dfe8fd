package orchestrate

import (
	"errors"
	"time"

	"github.com/brinemesh/brine/controller/internal/dispatch"
	"github.com/brinemesh/brine/internal/builtin/saltutil"
	statemodule "github.com/brinemesh/brine/internal/builtin/state"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/retry"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/protocol/bus"
	"github.com/brinemesh/brine/internal/sls/topfile"
)

const (
	// takeoverTimeout is how long a successor tries to get the files and the pillar that its steps need.
	takeoverTimeout = 30 * time.Second
)

// Runners returns the runners that orchestrate, and those that call execution functions.
func (o *Orchestrator) Runners() []function.Function {
	runners := []function.Function{
		{
			Name: "state.orchestrate_high", Run: function.With(o.orchestrateHigh), Resumable: true, Outputter: "highstate",
			Doc: "Run an orchestration that is given as high data.",
		},
		{
			Name: "state.orchestrate_single", Run: function.With(o.orchestrateSingle), Resumable: true, Outputter: "highstate",
			Doc: "Run one step of an orchestration.",
		},
		{Name: "salt.cmd", Run: function.With(o.callHere), Relays: true, Doc: "Run an execution function on the controller."},
		{
			Name: "salt.execute", Run: function.With(o.execute), Doc: "Run a function on agents, and return what each returned.",
		},
	}

	for _, name := range []string{"state.orchestrate", "state.orch", "state.sls"} {
		runners = append(runners, function.Function{
			Name: name, Run: function.With(o.orchestrateSLS), Resumable: true, Outputter: "highstate",
			Doc: "Run SLS files on the controller, whose salt.* steps start jobs.\n\n" +
				"If the controller stops, another carries on from the step that it had reached.",
		})
	}
	for _, name := range []string{"state.orchestrate_show_sls", "state.orch_show_sls"} {
		runners = append(runners, function.Function{
			Name: name, Run: function.With(o.showSLS), Doc: "Return an orchestration as it renders.",
		})
	}
	return runners
}

// localCall returns a call in the same job that reaches execution functions.
func (o *Orchestrator) localCall(c *function.Call) (*function.Call, error) {
	env, err := o.Env(c.Ctx)
	return &function.Call{Ctx: c.Ctx, Env: env, Job: c.Job}, err
}

type slsArgs struct {
	Mods    value.Value          `arg:"mods" doc:"the SLS files, as a list or between commas"`
	Saltenv function.Opt[string] `arg:"saltenv=base" doc:"their environment"`
	Test    function.Opt[bool]   `arg:"test=None" doc:"only report what would change"`
}

type pillarArgs struct {
	Pillar    function.Opt[*value.Dict] `arg:"pillar=None" doc:"data to merge over the controller's own pillar"`
	Pillarenv function.Opt[string]      `arg:"pillarenv=None" doc:"the environment of that pillar"`
	PillarEnc function.Opt[string]      `arg:"pillar_enc=None" doc:"the renderer that decrypts the argument pillar, such as gpg"`
}

// slsKeywords returns the arguments as the state module's functions take them.
func slsKeywords(sls slsArgs, pillar pillarArgs) *value.Dict {
	return value.NewDict().
		Set("mods", sls.Mods).
		Set("saltenv", orNone(sls.Saltenv.Set, value.Str(sls.Saltenv.Value))).
		Set("test", orNone(sls.Test.Set, value.Bool(sls.Test.Value))).
		Set("pillar", orNone(pillar.Pillar.Set, pillar.Pillar.Value)).
		Set("pillarenv", orNone(pillar.Pillarenv.Set, value.Str(pillar.Pillarenv.Value))).
		Set("pillar_enc", orNone(pillar.PillarEnc.Set, value.Str(pillar.PillarEnc.Value)))
}

func orNone(set bool, v value.Value) value.Value {
	if !set {
		return value.None
	}
	return v
}

type orchestrateArgs struct {
	slsArgs
	Exclude value.Value `arg:"exclude=None" doc:"the SLS files or ids to leave out"`
	pillarArgs
	_ function.NoEffect `arg:"orchestration_jid=None" doc:"the runner's own jid serves"`
}

func (o *Orchestrator) orchestrateSLS(c *function.Call, a orchestrateArgs) (value.Value, error) {
	data, err := o.orchestrate(c, "state.sls", slsKeywords(a.slsArgs, a.pillarArgs).Set("exclude", a.Exclude))
	if err != nil {
		return nil, err
	}
	return value.NewDict().Set("data", data).Set("outputter", value.Str("highstate")).
		Set("retcode", value.Int(c.Retcode)), nil
}

// inlineArgs are those of an orchestration whose steps are given in the call.
type inlineArgs struct {
	Test   function.Opt[bool]        `arg:"test=None" doc:"only report what would change"`
	_      function.NoEffect         `arg:"queue=False" doc:"orchestrations never wait for each other"`
	Pillar function.Opt[*value.Dict] `arg:"pillar=None" doc:"data to merge over the controller's own pillar"`
}

func (a inlineArgs) keywords() *value.Dict {
	return value.NewDict().
		Set("test", orNone(a.Test.Set, value.Bool(a.Test.Value))).
		Set("pillar", orNone(a.Pillar.Set, a.Pillar.Value))
}

type highArgs struct {
	Data value.Value `arg:"data" doc:"the steps, as an SLS file renders to them"`
	inlineArgs
	Extra *value.Dict `arg:"**kwargs" doc:"go to state.high"`
}

func (o *Orchestrator) orchestrateHigh(c *function.Call, a highArgs) (value.Value, error) {
	return o.orchestrate(c, "state.high", a.keywords().Set("data", a.Data).Update(a.Extra))
}

type singleArgs struct {
	Fun  string      `arg:"fun" doc:"the state function, such as salt.function"`
	Name value.Value `arg:"name" doc:"the step's name"`
	inlineArgs
	Extra *value.Dict `arg:"**kwargs" doc:"are the step's arguments"`
}

func (o *Orchestrator) orchestrateSingle(c *function.Call, a singleArgs) (value.Value, error) {
	return o.orchestrate(c, "state.single", a.keywords().Set("fun", value.Str(a.Fun)).Set("name", a.Name).Update(a.Extra))
}

// orchestrate returns the result of a function of the state module, under the controller's id.
func (o *Orchestrator) orchestrate(c *function.Call, fun string, keywords *value.Dict) (value.Value, error) {
	owned := dispatch.OwnershipOf(c.Ctx)
	if owned == nil {
		return nil, errors.New("an orchestration is a job of its own; start it with saltutil.runner")
	}

	r, err := newRun(o, owned)
	if err != nil {
		if bus.CodeOf(err) != bus.Refused {
			owned.Abandon(err)
		}
		return nil, err
	}
	defer r.cancelOpen(c.Ctx)

	for giveUp := time.Now().Add(takeoverTimeout); ; {
		results, err := r.attempt(c, fun, keywords)

		// Only a successor that has not reached its steps tries again.
		if r.reached || !r.journal.planned || time.Now().After(giveUp) || !retry.Pause(c.Ctx, 5*retryEvery) {
			return value.NewDict().Set(owned.Job.Targets[0], results), err
		}
	}
}

func (r *run) attempt(c *function.Call, fun string, keywords *value.Dict) (value.Value, error) {
	inner, err := r.orchestrator.localCall(c)
	if err != nil {
		// Nothing has run yet, so a store that is away, as in an election, only puts the start off.
		if !r.journal.planned && bus.CodeOf(err) == bus.Unavailable {
			r.Abandon(err)
		}
		return nil, err
	}

	inner.Ctx, inner.Env.Controller = statemodule.WithKeeper(c.Ctx, r), steps{r}
	// Each step's stored result is its progress event.
	inner.Env.Settings = inner.Env.Settings.With(value.NewDict().Set("state_events", value.False))
	results, err := inner.Run(fun, nil, keywords)
	c.Retcode = min(inner.Retcode, function.RetcodeFailed)
	return results, err
}

type showArgs struct {
	slsArgs
	_ function.NoEffect `arg:"queue=False" doc:"orchestrations never wait for each other"`
	pillarArgs
}

func (o *Orchestrator) showSLS(c *function.Call, a showArgs) (value.Value, error) {
	inner, err := o.localCall(c)
	if err != nil {
		return nil, err
	}
	shown, err := inner.Run("state.show_sls", nil, slsKeywords(a.slsArgs, a.pillarArgs))
	c.Retcode = inner.Retcode
	return value.NewDict().Set(o.ID, shown), err
}

type cmdArgs struct {
	Fun        string        `arg:"fun" doc:"the execution function"`
	Args       []value.Value `arg:"*args" doc:"its positional arguments"`
	WithPillar bool          `arg:"with_pillar=False" doc:"let it see the controller's own pillar"`
	Extra      *value.Dict   `arg:"**kwargs" doc:"go to the function"`
}

func (o *Orchestrator) callHere(c *function.Call, a cmdArgs) (value.Value, error) {
	inner, err := o.localCall(c)
	if err != nil {
		return nil, err
	}
	if !a.WithPillar {
		inner = inner.Derive(function.Overlay{Pillar: value.NewDict()})
	}

	returned, err := inner.Run(a.Fun, a.Args, a.Extra)
	c.Retcode = inner.Retcode
	return returned, err
}

type executeArgs struct {
	Tgt     value.Value   `arg:"tgt" doc:"the agents to run it on"`
	Fun     string        `arg:"fun" doc:"the execution function"`
	Arg     []value.Value `arg:"arg=None" doc:"its positional arguments"`
	_       function.KeywordsOnly
	TgtType string      `arg:"tgt_type=glob" doc:"how tgt is read, such as list, grain or compound"`
	Kwarg   *value.Dict `arg:"kwarg=None" doc:"its keyword arguments"`
	saltutil.JobArgs
}

func (o *Orchestrator) execute(c *function.Call, a executeArgs) (value.Value, error) {
	finished, err := o.Run(c, "", a.Order(c, topfile.Target(a.Tgt, a.TgtType), a.Fun, a.Arg, a.Kwarg))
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
