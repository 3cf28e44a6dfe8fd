// Package sample has functions that do and do not read their arguments.
package sample

import (
	"fmt"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
)

// Functions are named for what the audit must find.
var Functions = []function.Function{
	{Name: "sound.direct", Params: "name, !tty=False, ~size=1(it is streamed), **kwargs", OldRun: name},
	{Name: "sound.computed", Params: "owner, group", OldRun: each("owner", "group")},
	{Name: "sound.forwarded", Params: "*args, **kwargs(go on)", OldRun: forward},
	{Name: "faulty.sibling", Params: "name, owner", OldRun: name},
	{Name: "faulty.mentioned", Params: "owner, mode", OldRun: mention},
	{Name: "faulty.rest", Params: "name, *args", OldRun: name},
	{Name: "faulty.swallowed", Params: "name, **kwargs(go on)", OldRun: name},
	{Name: "faulty.unnoted", Params: "*args, **kwargs", OldRun: forward},
	{Name: "faulty.peeked", Params: "**kwargs", OldRun: peek},
}

func name(c *function.Call) (value.Value, error) { return c.Value("name"), nil }

func each(names ...string) func(*function.Call) (value.Value, error) {
	return func(c *function.Call) (value.Value, error) {
		all := value.NewList()
		for _, name := range names {
			all.Append(c.Value(name))
		}
		return all, nil
	}
}

func forward(c *function.Call) (value.Value, error) { return c.Invoke("other.one", c.Rest, c.Extra) }

func mention(c *function.Call) (value.Value, error) {
	owner, err := each("owner")(c)
	if err != nil || c.Declares("mode") {
		return nil, fmt.Errorf("mode: %w", err)
	}
	return value.NewDict().Set("mode", owner), nil
}

func peek(c *function.Call) (value.Value, error) { return c.Extra.At("hidden"), nil }
