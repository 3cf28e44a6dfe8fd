package function

import (
	"cmp"

	"github.com/brinemesh/brine/internal/lang/value"
)

// CompilePillar returns a fresh pillar. An empty environment stands for the
// one that the call uses. A broken pillar is a *PillarError.
func (c *Call) CompilePillar(options PillarOptions) (*value.Dict, error) {
	settings := c.Env.Settings
	if options.Saltenv == "" || !settings.PillarenvFromSaltenv {
		options.Pillarenv = cmp.Or(options.Pillarenv, settings.Pillarenv)
	}

	options.Saltenv = cmp.Or(options.Saltenv, settings.Saltenv)
	return c.Env.Pillar.Compile(c.Ctx, options)
}

// ForTemplates returns the Call in which to render something that will be run
// or written. It takes the pillar and pillarenv keywords out of keywords, and
// applies them. A broken pillar is a *PillarError.
func (c *Call) ForTemplates(keywords *value.Dict) (*Call, error) {
	given, _ := keywords.Delete(value.Str("pillar"))
	env, _ := keywords.Delete(value.Str("pillarenv"))
	if value.IsNone(given) && value.IsNone(env) {
		pillar, err := c.Pillar()
		return c, cmp.Or(err, CheckPillar(pillar))
	}

	override, ok := given.(*value.Dict)
	if !ok && !value.IsNone(given) {
		return nil, BadArgument("argument 'pillar' must be a dictionary, not this %s", given.TypeName())
	}

	options := PillarOptions{Override: override}
	if !value.IsNone(env) {
		options.Pillarenv = value.Text(env)
	}

	pillar, err := c.CompilePillar(options)
	if err != nil {
		return nil, err
	}
	return c.Derive(Overlay{Pillar: pillar}), nil
}

// RefreshPillar follows a change of grains, on which the pillar may depend. The change stands either way, so a failure
// is only logged.
func (c *Call) RefreshPillar() {
	if !Present(c.Env.Pillar) {
		return
	}
	if err := c.Env.Pillar.Refresh(c.Ctx); err != nil {
		c.Env.Log.Warn().Err(err).Msg("the grains have changed, but the pillar cannot be refreshed")
	}
}
