package returner

import (
	"strings"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
)

// options are the settings of one returner, as they apply to one return.
type options struct {
	// names are the keys to look under: the alternative configuration's, then the returner's own.
	names     []string
	overrides *value.Dict
	sources   []*value.Dict
}

func optionsOf(c *function.Call, name string, ret *value.Dict) options {
	o := options{names: []string{name}, sources: []*value.Dict{c.Opts(), c.Grains()}}
	o.overrides, _ = ret.At("ret_kwargs").(*value.Dict)
	if alternative, ok := ret.Get("ret_config"); ok {
		o.names = []string{value.Text(alternative) + "." + name, name}
	}

	pillar, err := c.Pillar()
	if err != nil {
		c.Env.Log.Warn().Err(err).Str("returner", name).Msg("the returner goes without its options from the pillar")
	}

	master, _ := pillar.At("master").(*value.Dict)
	o.sources = append(o.sources, pillar, master)
	return o
}

// setting finds a top-level key as config.option does.
func (o options) setting(key string) value.Value {
	for _, source := range o.sources {
		if v, ok := source.Get(key); ok {
			return v
		}
	}
	return value.None
}

// get returns None for an option that is not set, or is empty text.
func (o options) get(key string) value.Value {
	candidates := []value.Value{o.overrides.At(key)}
	for _, name := range o.names {
		group, _ := o.setting(name).(*value.Dict)
		candidates = append(candidates, group.At(key), o.setting(name+"."+key))
	}

	for _, v := range candidates {
		if !value.IsNone(v) && v != value.Str("") {
			return v
		}
	}
	return value.None
}

func (o options) text(key, fallback string) string {
	if v := o.get(key); !value.IsNone(v) {
		return value.Text(v)
	}
	return fallback
}

func (o options) flag(key string, fallback bool) bool {
	if v := o.get(key); !value.IsNone(v) {
		return value.Truth(v)
	}
	return fallback
}

// list takes a list, or text with commas.
func (o options) list(key string) (texts []string) {
	items, isList := value.Sequence(o.get(key))
	if !isList {
		items = value.StrList(strings.Split(o.text(key, ""), ",")).Items
	}

	for _, item := range items {
		if text := strings.TrimSpace(value.Text(item)); text != "" {
			texts = append(texts, text)
		}
	}
	return texts
}
