package config

import (
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
)

// A source is a place in which to look for a key. It is read only when the search reaches it, since the pillar may
// have to be fetched. It may give nil, which reads as empty.
type source func(*function.Call) (*value.Dict, error)

func fromSettings(c *function.Call) (*value.Dict, error) { return c.Opts(), nil }

func fromGrains(c *function.Call) (*value.Dict, error) { return c.Grains(), nil }

func fromPillar(c *function.Call) (*value.Dict, error) { return c.Pillar() }

// fromMaster gives the controller's settings, which pillar_opts puts in the pillar.
func fromMaster(c *function.Call) (*value.Dict, error) {
	pillar, err := c.Pillar()
	master, _ := pillar.At("master").(*value.Dict)
	return master, err
}

func fromDefaults(c *function.Call) (*value.Dict, error) {
	return function.Remember(c, defaultsKey{}, readDefaults)
}

func fromNowhere(*function.Call) (*value.Dict, error) { return value.NewDict(), nil }

func unless(omitted bool, s source) source {
	if omitted {
		return fromNowhere
	}
	return s
}

// settingsFor returns the settings in which to look for a top-level key. Salt's hold the grains and the pillar too.
func settingsFor(key string) source {
	switch key {
	case "grains":
		return under(key, fromGrains)
	case "pillar":
		return under(key, fromPillar)
	}
	return fromSettings
}

// under returns a source that has another beneath one key.
func under(key string, s source) source {
	return func(c *function.Call) (*value.Dict, error) {
		data, err := s(c)
		if err != nil {
			return nil, err
		}
		return value.NewDict().Set(key, data), nil
	}
}
