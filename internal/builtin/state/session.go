package state

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/secret"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/lang/yaml"
	"github.com/brinemesh/brine/internal/sls/render"
	"github.com/brinemesh/brine/internal/sls/state"
	"github.com/brinemesh/brine/internal/sls/state/compile"
)

// Salt's retcodes for state runs.
const (
	retcodeCompile = 1
	retcodeState   = 2
	retcodePillar  = 5
)

// session is one call of a function that compiles states.
type session struct {
	*function.Args
	// call sees the run's own pillar and settings, and asked those of the agent.
	call, asked *function.Call
	engine      state.Engine
	keeper      Keeper
	retcode     int
}

// within gives body a session, and turns faults in the tree or the pillar into Salt's lists of messages.
func within(states func() *state.Registry, body func(*session) (value.Value, error)) func(*function.Call) (value.Value, error) {
	return func(c *function.Call) (value.Value, error) {
		s := &session{Args: &c.Args, call: c, asked: c, keeper: takeKeeper(c), engine: state.Engine{Functions: states().For(c.Env), Mock: c.Bool("mock")}}
		answer, err := value.None, s.open()
		if err == nil {
			answer, err = s.carryOut(body)
		}
		c.Retcode = s.retcode
		if faults, ok := errors.AsType[compile.Errors](err); ok {
			c.Retcode = retcodeCompile
			return value.StrList(faults), nil
		}
		if broken, ok := errors.AsType[*function.PillarError](err); ok {
			c.Retcode = retcodePillar
			return value.StrList(append([]string{"Pillar failed to render with the following messages:"}, broken.Messages...)), nil
		}
		return answer, err
	}
}

func (s *session) set(key string, v value.Value) {
	s.call = s.call.Derive(function.Overlay{Opts: value.NewDict().Set(key, v)})
}

// open gathers the run's settings and compiles its pillar.
func (s *session) open() error {
	c, settings := s.call, value.NewDict()
	if c.Env.Files != nil {
		files, err := c.Files()
		if err != nil {
			return err
		}
		settings.Update(files.StateSettings())
	}
	override, err := s.override()
	if err != nil {
		return err
	}
	s.engine.ReloadPillar = func() (*value.Dict, error) {
		return c.CompilePillar(function.PillarOptions{Saltenv: s.Str("saltenv"), Pillarenv: s.Str("pillarenv"), Override: override})
	}
	pillar, err := s.engine.ReloadPillar()
	if err != nil {
		return err
	}
	// Either can hold an agent in test mode.
	if pillar.At("test") == value.True || c.Env.Grains != nil && c.Env.Grains.All().At("test") == value.True {
		settings.Set("test", value.True)
	}
	for _, key := range []string{"test", "saltenv", "pillarenv", "state_events"} {
		if s.Declares(key) && s.Has(key) {
			settings.Set(key, s.Value(key))
		}
	}
	s.call = c.Derive(function.Overlay{Opts: settings, Pillar: pillar})
	return nil
}

// override returns the pillar argument, decrypted if pillar_enc says so.
func (s *session) override() (*value.Dict, error) {
	given := s.Value("pillar")
	if s.Has("pillar_enc") {
		if !strings.EqualFold(s.Str("pillar_enc"), "gpg") {
			return nil, function.BadArgument("argument 'pillar_enc' must be gpg")
		}
		var err error
		if given, err = render.Decrypt(s.call, withNewlines(given)); err != nil {
			return nil, err
		}
		if text, ok := given.(value.Str); ok {
			if given, err = yaml.Load(string(text)); err != nil {
				return nil, function.BadArgument("argument 'pillar' does not decrypt to YAML")
			}
			secret.NoteValue(s.call.Ctx, given)
		}
	}
	override, ok := given.(*value.Dict)
	if !ok && !value.IsNone(given) {
		return nil, function.BadArgument("argument 'pillar' must be a dictionary")
	}
	return override, nil
}

// withNewlines restores the line ends that a command line writes as \n.
func withNewlines(v value.Value) value.Value {
	switch v := v.(type) {
	case value.Str:
		return value.Str(strings.ReplaceAll(string(v), `\n`, "\n"))
	case *value.Dict:
		restored := value.NewDict()
		for key, item := range v.All() {
			restored.Set(value.Text(key), withNewlines(item))
		}
		return restored
	}
	return v
}

func (s *session) allowed(names ...string) error {
	var refusals compile.Errors
	for _, name := range names {
		if pattern := state.Disabled(s.call.Env, name); pattern != "" {
			refusals = append(refusals, fmt.Sprintf("'%s' is disabled; to allow it, run state.enable %s", name, pattern))
		}
	}
	if refusals != nil {
		return refusals
	}
	return nil
}

func (s *session) loadMods() (*compile.High, error) {
	saltenv := s.call.Saltenv("")
	s.set("saltenv", value.Str(saltenv))
	return compile.Load(s.call, compile.Selection{Saltenv: saltenv, Names: names(s.Value("mods"))})
}

func (s *session) lower(h *compile.High, err error) ([]*value.Dict, error) {
	if err != nil {
		return nil, err
	}
	return h.Low(s.call.Env.Opts.At("disabled_requisites"))
}

func (s *session) runHigh(h *compile.High, err error) (value.Value, error) {
	lowstate, err := s.lower(h, err)
	if err != nil {
		return nil, err
	}

	s.engine.Warnings = h.Warnings
	for _, id := range slices.Sorted(maps.Keys(h.Warnings)) {
		for _, warning := range h.Warnings[id] {
			s.call.Env.Log.Warn().Msg(warning)
		}
	}
	return s.run(lowstate), nil
}

func (s *session) runOne(low *value.Dict) (value.Value, error) {
	if err := s.engine.Functions.Check(low); err != nil {
		return nil, compile.Errors{err.Error()}
	}
	return s.run([]*value.Dict{low}), nil
}

func (s *session) run(lowstate []*value.Dict) *value.Dict {
	opts := s.call.Env.Opts
	s.engine.Test, s.engine.Failhard = value.Truth(opts.At("test")), value.Truth(opts.At("failhard"))
	noteLogins(s.call.Ctx, lowstate)

	next := 0
	s.engine.After = func(_ string, low, result *value.Dict) error {
		number, _ := result.At("__run_num__").(value.Int)
		next = max(next, int(number)+1)
		s.announce(low, result, int(number), len(lowstate))
		return nil
	}
	outcome := s.runEngine(lowstate)
	results := outcome.Results
	if outcome.Failed || results.Len() == 0 {
		s.retcode = retcodeState
	}
	if outcome.Stopped != nil {
		comment := fmt.Sprintf("The run was stopped after %d of %d states: %v", results.Len(), len(lowstate), outcome.Stopped)
		results.Set("state_|-stopped_|-stopped_|-run", s.failure("stopped", comment, next))
	}
	if !s.Bool("terse") && opts.At("state_data") != value.Str("terse") {
		return results
	}
	notable := value.NewDict()
	for tag, v := range results.All() {
		if result, _ := v.(*value.Dict); result.At("result") != value.True || value.Truth(result.At("changes")) {
			notable.Set(value.Text(tag), v)
		}
	}
	return notable
}

// failure returns a result that stands for the run as a whole.
func (s *session) failure(name, comment string, number int) *value.Dict {
	s.retcode = retcodeState
	return value.NewDict().Set("name", value.Str(name)).Set("changes", value.NewDict()).Set("result", value.False).
		Set("comment", value.Str(comment)).Set("__run_num__", value.Int(number))
}

func (s *session) noStates(comment string) *value.Dict {
	return value.NewDict().Set("no_|-states_|-states_|-None", s.failure("No States", comment, 0))
}

// announce reports a state's result as progress, and serves its fire_event.
func (s *session) announce(low, result *value.Dict, number, total int) {
	env, job := s.call.Env, s.call.Job
	if job.Progress == nil && !value.Truth(env.Opts.At("state_events")) && !value.Truth(low.At("fire_event")) {
		return
	}
	result = secret.Dict(result)

	send := func(tag string, data *value.Dict) {
		if env.Events == nil {
			return
		}
		if err := env.Events.Send(context.WithoutCancel(s.call.Ctx), tag, data); err != nil {
			env.Log.Warn().Err(err).Str("jid", job.ID).Msg("a state's event was not sent")
		}
	}
	sender := s.call
	if s.engine.Mock { // it does no more than a test
		sender = sender.Derive(function.Overlay{Opts: value.NewDict().Set("test", value.True)})
	}
	data := func() *value.Dict {
		marked, _ := sender.EventData(value.NewDict().Set("ret", value.Clone(result))).(*value.Dict)
		return marked
	}
	switch {
	case job.Progress != nil:
		job.Progress(number, data().Set("len", value.Int(total)))
	case !value.Truth(env.Opts.At("state_events")):
	case job.Yield != nil: // the controller or an argument asks, which the job could not know at its start
		job.Yield(number, data().Set("len", value.Int(total)))
	default:
		send(fmt.Sprintf("salt/job/%s/prog/%s/%d", job.ID, env.ID, number), data().Set("len", value.Int(total)))
	}
	if suffix := low.At("fire_event"); value.Truth(suffix) {
		if suffix == value.True {
			suffix = result.At("name")
		}
		send(fmt.Sprintf("salt/state_result/%s/%s/%s", job.ID, env.ID, secret.Text(value.Text(suffix))), data())
	}
}
