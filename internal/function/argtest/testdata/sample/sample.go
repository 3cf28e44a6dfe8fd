// Package sample has functions that do and do not read their arguments.
package sample

import (
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
)

type nameArgs struct {
	Name string           `arg:"name"`
	_    function.Refused `arg:"tty=False"`
}

type ownerArgs struct {
	nameArgs
	Owner function.Opt[string] `arg:"owner=None"`
}

type restArgs struct {
	Rest  []value.Value `arg:"*args"`
	Extra *value.Dict   `arg:"**kwargs" doc:"go on"`
}

// Functions are named for what the audit must find.
var Functions = []function.Function{
	{Name: "sound.direct", Run: function.With(name)},
	{Name: "sound.indirect", Run: function.With(nameAndOwner)},
	{Name: "sound.narrowed", Run: function.With(nameAlone, function.Without("owner"))},
	{Name: "sound.wrapped", Run: wrapped(nameAndOwner)},
	{Name: "faulty.sibling", Run: function.With(nameAlone)},
	{Name: "faulty.wrapped", Run: wrapped(nameAlone)},
	{Name: "faulty.swallowed", Run: function.With(swallow)},
}

func wrapped[A any](run func(*function.Call, A) (value.Value, error)) function.Handler {
	return function.With(run)
}

func name(_ *function.Call, args nameArgs) (value.Value, error) { return value.Str(args.Name), nil }

func nameAlone(c *function.Call, args ownerArgs) (value.Value, error) { return name(c, args.nameArgs) }

func nameAndOwner(c *function.Call, args ownerArgs) (value.Value, error) {
	if args.Owner.Set {
		return value.None, nil
	}
	return nameAlone(c, args)
}

func swallow(c *function.Call, args restArgs) (value.Value, error) {
	return c.Invoke("other.one", args.Rest, nil)
}
