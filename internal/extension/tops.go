package extension

import (
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/tops"
)

// MasterTop implements tops.Extender.
func (s *Set) MasterTop(name string, builtIn bool) (tops.Source, error) {
	f, err := s.find(kindTops, name+".top", builtIn)
	if f == nil {
		return nil, err
	}

	return func(c *function.Call) (*value.Dict, error) {
		pillar, err := c.Pillar()
		if err != nil {
			return nil, err
		}

		// Salt passes the minion's own settings. These are the ones that a controller knows.
		opts := value.NewDict().Set("id", value.Str(c.Env.ID)).Set("grains", c.Grains()).Set("pillar", pillar).
			Set("saltenv", c.Env.Settings.Opts.At("saltenv")).Set("pillarenv", c.Env.Settings.Opts.At("pillarenv"))
		kwargs := value.NewDict().Set("opts", opts).Set("grains", c.Grains())
		return s.fetch(c, f, f.message().Set("args", value.NewList()).Set("kwargs", kwargs))
	}, nil
}
