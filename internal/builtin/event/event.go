// Package event sends events to the controllers.
package event

import (
	"errors"

	"github.com/brinemesh/brine/internal/builtin/environ"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
)

var functions = []function.Function{
	{Name: "event.send", Run: function.With(send), Doc: "Send an event that holds data."},
	{Name: "event.fire_master", Run: function.With(fireMaster), Doc: "Send an event that holds exactly data."},
	{
		Name: "event.fire", Run: function.With(fireLocally),
		Doc: "Give an event to this agent's own reactor, and not to the controllers.",
	},
}

type tagArg struct {
	Tag string `arg:"tag" doc:"the event's tag, such as app/deploy/done"`
}

type sendArgs struct {
	tagArg
	Data        *value.Dict      `arg:"data=None" doc:"the event's data, which wins over all that is added to it"`
	_           function.Refused `arg:"preload=None"`
	WithEnv     value.Value      `arg:"with_env=False" doc:"add environment variables: True for all, or a list of names"`
	WithGrains  value.Value      `arg:"with_grains=False" doc:"add grains: True for all, or a list of names"`
	WithPillar  value.Value      `arg:"with_pillar=False" doc:"add the pillar: True for all, or a list of top-level keys"`
	WithEnvOpts bool             `arg:"with_env_opts=False" doc:"add the saltenv and pillarenv in use"`
	Extra       *value.Dict      `arg:"**kwargs" doc:"are added to the data"`
}

func send(c *function.Call, a sendArgs) (value.Value, error) {
	data := value.NewDict()
	if value.Truth(a.WithEnv) {
		data.Set("environ", subset(environ.All(), a.WithEnv))
	}
	if value.Truth(a.WithGrains) {
		data.Set("grains", subset(c.Env.Grains.All(), a.WithGrains))
	}

	if value.Truth(a.WithPillar) {
		pillar, err := c.Pillar()
		if err != nil {
			return nil, err
		}
		data.Set("pillar", subset(pillar, a.WithPillar))
	}

	if a.WithEnvOpts {
		opts := c.Env.Settings.Opts
		saltenv, ok := opts.Get("saltenv")
		if !ok {
			saltenv = value.Str("base")
		}
		data.Set("saltenv", saltenv).Set("pillarenv", opts.At("pillarenv"))
	}

	data.Update(c.Keywords()).Update(a.Data)
	return fireMaster(c, fireMasterArgs{Data: data, tagArg: a.tagArg})
}

// subset returns the entries that wanted lists, or all if it is no list.
func subset(all *value.Dict, wanted value.Value) *value.Dict {
	names, isList := value.Sequence(wanted)

	kept := all.Copy()
	for _, key := range all.Keys() {
		if isList && !value.Contains(names, key) {
			kept.Delete(key)
		}
	}
	return kept
}

type fireMasterArgs struct {
	Data value.Value `arg:"data" doc:"the event's data"`
	tagArg
	_ function.Refused `arg:"preload=None"`
}

func fireMaster(c *function.Call, a fireMasterArgs) (value.Value, error) {
	if !function.Present(c.Env.Events) {
		return nil, errors.New("the event was not sent: no controller is in use")
	}
	return value.True, c.Env.Events.Send(c.Ctx, a.Tag, c.EventData(a.Data))
}

type fireArgs struct {
	Data *value.Dict `arg:"data" doc:"the event's data"`
	tagArg
}

func fireLocally(c *function.Call, a fireArgs) (value.Value, error) {
	data, _ := c.EventData(a.Data.Copy()).(*value.Dict)
	return value.True, c.Env.FireLocally(c.Ctx, a.Tag, data)
}
