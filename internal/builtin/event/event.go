// Package event sends events to the controllers.
package event

import (
	"errors"

	"github.com/brinemesh/brine/internal/builtin/environ"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
)

var functions = []function.Function{
	{Name: "event.send", OldRun: send,
		Params: "tag:str, data:dict=None, !preload=None, with_env=False, with_grains=False, with_pillar=False, with_env_opts:bool=False, **kwargs(are added to the data)",
		Doc:    "Send an event that holds data.\n\nwith_env, with_grains and with_pillar take True, or a list of the names to include."},
	{Name: "event.fire", Params: "data:dict, tag:str", OldRun: fireLocally, Doc: "Give an event to this agent's own reactor, and not to the controllers."},
	{Name: "event.fire_master", Params: "data, tag:str, !preload=None", OldRun: fireMaster, Doc: "Send an event that holds exactly data."},
}

func fire(c *function.Call, data value.Value) (value.Value, error) {
	if c.Env.Events == nil {
		return nil, errors.New("the event was not sent: no controller is in use")
	}
	return value.True, c.Env.Events.Send(c.Ctx, c.Str("tag"), c.EventData(data))
}

func fireLocally(c *function.Call) (value.Value, error) {
	if c.Env.FireLocally == nil {
		return nil, errors.New("the event was not fired: event.fire works only in a job of the agent's daemon; use event.send to reach the controllers")
	}
	data, _ := c.EventData(c.Dict("data").Copy()).(*value.Dict)
	return value.True, c.Env.FireLocally(c.Ctx, c.Str("tag"), data)
}

func fireMaster(c *function.Call) (value.Value, error) { return fire(c, c.Value("data")) }

func send(c *function.Call) (value.Value, error) {
	data := value.NewDict()
	if wanted := c.Value("with_env"); value.Truth(wanted) {
		data.Set("environ", subset(environ.All(), wanted))
	}
	if wanted := c.Value("with_grains"); value.Truth(wanted) {
		data.Set("grains", subset(c.Env.Grains.All(), wanted))
	}
	if wanted := c.Value("with_pillar"); value.Truth(wanted) {
		pillar, err := c.Pillar()
		if err != nil {
			return nil, err
		}
		data.Set("pillar", subset(pillar, wanted))
	}
	if c.Bool("with_env_opts") {
		saltenv, ok := c.Env.Opts.Get("saltenv")
		if !ok {
			saltenv = value.Str("base")
		}
		data.Set("saltenv", saltenv).Set("pillarenv", c.Env.Opts.At("pillarenv"))
	}
	return fire(c, data.Update(c.Keywords()).Update(c.Dict("data")))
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
