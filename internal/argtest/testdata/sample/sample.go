// Package sample has functions that do and do not read their arguments.
package sample

import (
	"fmt"

	"github.com/brinemesh/brine/internal/module"
	"github.com/brinemesh/brine/internal/value"
)

// Functions are named for what the audit must find.
var Functions = []module.Function{
	{Name: "sound.direct", Params: "name, !tty=False, ~size=1(it is streamed), **kwargs", Run: name},
	{Name: "sound.computed", Params: "owner, group", Run: each("owner", "group")},
	{Name: "sound.forwarded", Params: "*args, **kwargs(go on)", Run: forward},
	{Name: "faulty.sibling", Params: "name, owner", Run: name},
	{Name: "faulty.mentioned", Params: "owner, mode", Run: mention},
	{Name: "faulty.rest", Params: "name, *args", Run: name},
	{Name: "faulty.swallowed", Params: "name, **kwargs(go on)", Run: name},
	{Name: "faulty.unnoted", Params: "*args, **kwargs", Run: forward},
	{Name: "faulty.peeked", Params: "**kwargs", Run: peek},
}

func name(c *module.Call) (value.Value, error) { return c.Value("name"), nil }

func each(names ...string) func(*module.Call) (value.Value, error) {
	return func(c *module.Call) (value.Value, error) {
		all := value.NewList()
		for _, name := range names {
			all.Append(c.Value(name))
		}
		return all, nil
	}
}

func forward(c *module.Call) (value.Value, error) { return c.Invoke("other.one", c.Rest, c.Extra) }

func mention(c *module.Call) (value.Value, error) {
	owner, err := each("owner")(c)
	if err != nil || c.Declares("mode") {
		return nil, fmt.Errorf("mode: %w", err)
	}
	return value.NewDict().Set("mode", owner), nil
}

func peek(c *module.Call) (value.Value, error) { return c.Extra.At("hidden"), nil }
