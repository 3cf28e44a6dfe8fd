package state

import (
	"errors"
	"strings"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/secret"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/lang/yaml"
	"github.com/brinemesh/brine/internal/sls/module"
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
	// call sees the run's own pillar and settings, and outer those of the agent.
	call, outer *function.Call
	options     sessionOptions
	engine      state.Engine
	// keeper is nil unless the run is stored as it goes.
	keeper  Keeper
	retcode int
}

// inSession gives body a session, and turns faults in the tree or the pillar into Salt's lists of messages.
func inSession[A sessionArguments](
	c *function.Call, catalog *module.Catalog, a A, body func(*session, A) (value.Value, error),
) (value.Value, error) {
	s := &session{call: c, outer: c, options: a.options(), keeper: takeKeeper(c)}
	s.engine = state.Engine{Functions: catalog.States().For(c.Env), Mock: s.options.Mock}

	answer := value.None
	err := s.open(a.testMode())
	if err == nil {
		answer, err = s.resumeOr(func() (value.Value, error) { return body(s, a) })
	}

	if faults, ok := errors.AsType[compile.Errors](err); ok {
		c.Retcode = retcodeCompile
		return value.StrList(faults), nil
	}
	if broken, ok := errors.AsType[*function.PillarError](err); ok {
		const heading = "Pillar failed to render with the following messages:"
		c.Retcode = retcodePillar
		return value.StrList(append([]string{heading}, broken.Messages...)), nil
	}

	c.Retcode = s.retcode
	return answer, err
}

// set changes a setting for the rest of the session.
func (s *session) set(key string, v value.Value) {
	s.call = s.call.Derive(function.Overlay{Opts: value.NewDict().Set(key, v)})
}

// open gathers the run's settings and compiles its pillar.
func (s *session) open(test function.Opt[bool]) error {
	c, o := s.outer, s.options
	files, err := c.Files()
	if err != nil {
		return err
	}
	settings := value.NewDict().Update(files.StateSettings())

	override, err := o.pillarOverride(c)
	if err != nil {
		return err
	}
	s.engine.ReloadPillar = func() (*value.Dict, error) {
		return c.CompilePillar(function.PillarOptions{
			Saltenv: o.Saltenv.Value, Pillarenv: o.Pillarenv.Value, Override: override,
		})
	}
	pillar, err := s.engine.ReloadPillar()
	if err != nil {
		return err
	}

	// The pillar or a grain can hold an agent in test mode, and the call's own arguments win over both.
	if pillar.At("test") == value.True || c.Env.Grains.All().At("test") == value.True {
		settings.Set("test", value.True)
	}
	if test.Set {
		settings.Set("test", value.Bool(test.Value))
	}
	if o.Saltenv.Set {
		settings.Set("saltenv", value.Str(o.Saltenv.Value))
	}
	if o.Pillarenv.Set {
		settings.Set("pillarenv", value.Str(o.Pillarenv.Value))
	}
	if o.StateEvents.Set {
		settings.Set("state_events", value.Bool(o.StateEvents.Value))
	}

	s.call = c.Derive(function.Overlay{Opts: settings, Pillar: pillar})
	return nil
}

// pillarOverride returns the pillar argument, decrypted if pillar_enc says so.
func (o sessionOptions) pillarOverride(c *function.Call) (*value.Dict, error) {
	given := o.Pillar
	if o.Cipher.Set {
		if !strings.EqualFold(o.Cipher.Value, "gpg") {
			return nil, function.BadArgument("argument 'pillar_enc' must be gpg")
		}

		var err error
		given, err = decryptPillar(c, given)
		if err != nil {
			return nil, err
		}
	}

	override, isDict := given.(*value.Dict)
	if !isDict && !value.IsNone(given) {
		return nil, function.BadArgument("argument 'pillar' must be a dictionary")
	}
	return override, nil
}

// decryptPillar takes a dictionary with encrypted values, or one encrypted text that holds YAML.
func decryptPillar(c *function.Call, encrypted value.Value) (value.Value, error) {
	plain, err := render.Decrypt(c, withNewlines(encrypted))
	if err != nil {
		return nil, err
	}
	text, isText := plain.(value.Str)
	if !isText {
		return plain, nil
	}

	// The parser's error would quote the secret.
	data, err := yaml.Load(string(text))
	if err != nil {
		return nil, function.BadArgument("argument 'pillar' does not decrypt to YAML")
	}
	secret.NoteValue(c.Ctx, data)
	return data, nil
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

// loadMods renders the named SLS files, and those that they include.
func (s *session) loadMods(mods value.Value) (*compile.High, error) {
	saltenv := s.call.Saltenv("")
	s.set("saltenv", value.Str(saltenv))
	return compile.Load(s.call, compile.Selection{Saltenv: saltenv, Names: names(mods)})
}

// lower turns high data into low data, in order.
func (s *session) lower(h *compile.High) ([]*value.Dict, error) {
	return h.Low(s.call.Env.Settings.DisabledRequisites)
}
