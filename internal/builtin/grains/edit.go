package grains

import (
	"errors"
	"slices"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
)

type storeArgs struct {
	Destructive   bool `arg:"destructive=False" doc:"remove a grain whose new value is None"`
	RefreshPillar bool `arg:"refresh_pillar=True" doc:"compile the pillar again afterwards, since it may depend on grains"`
}

type setvalArgs struct {
	Key string      `arg:"key" doc:"the name of a top-level grain"`
	Val value.Value `arg:"val" doc:"its new value"`
	storeArgs
}

func setval(c *function.Call, a setvalArgs) (value.Value, error) {
	return a.store(c, value.NewDict().Set(a.Key, a.Val))
}

type setvalsArgs struct {
	Grains *value.Dict `arg:"grains" doc:"the new values, by the name of each top-level grain"`
	storeArgs
}

func setvals(c *function.Call, a setvalsArgs) (value.Value, error) {
	return a.store(c, a.Grains.Copy())
}

func (a storeArgs) store(c *function.Call, changes *value.Dict) (value.Value, error) {
	err := c.Env.Grains.EditStatic(c.Ctx, func(static *value.Dict) error {
		apply(static, changes, a.Destructive)
		return nil
	})
	if err != nil {
		return nil, err
	}

	if a.RefreshPillar {
		c.RefreshPillar()
	}
	return changes, nil
}

func apply(static, changes *value.Dict, destructive bool) {
	for key, v := range changes.All() {
		if destructive && value.IsNone(v) {
			static.Delete(key)
		} else {
			static.Set(value.Text(key), value.Clone(v))
		}
	}
}

type setArgs struct {
	keyArg
	Val         value.Value `arg:"val=" doc:"its new value"`
	Force       bool        `arg:"force=False" doc:"allow a list or dictionary to be replaced, or to replace another value"`
	Destructive bool        `arg:"destructive=False" doc:"remove the grain if val is None"`
	delimiterArg
}

func set(c *function.Call, a setArgs) (value.Value, error) {
	edit := pathEdit{
		path: a.Key, separator: a.separator(), force: a.Force, destructive: a.Destructive, change: a.replace,
	}
	changes, err := edit.run(c)

	reason, refused := errors.AsType[refusal](err)
	if err != nil && !refused {
		return nil, err
	}
	return value.NewDict().
		Set("comment", value.Str(reason)).
		Set("changes", changes).
		Set("result", value.Bool(!refused || reason == alreadySet)), nil
}

// replace returns the new value, or why it may not take the place of the old.
func (a setArgs) replace(old value.Value) (value.Value, error) {
	removes := a.Destructive && value.IsNone(a.Val)

	switch {
	case old == nil:
		return a.Val, nil
	case value.Equal(old, a.Val) && !removes:
		return nil, alreadySet
	case a.Force || value.IsNone(old):
		return a.Val, nil
	case isNested(old):
		return nil, refuse("The key '%s' exists but is a dict or a list. %s", a.Key, forceHint)
	case isNested(a.Val):
		return nil, refuse("The key '%s' exists and the given value is a dict or a list. %s", a.Key, forceHint)
	}
	return a.Val, nil
}

func isNested(v value.Value) bool { return v.TypeName() == "dict" || v.TypeName() == "list" }

type delkeyArgs struct {
	keyArg
	Force bool `arg:"force=False" doc:"remove it even if it is a list or dictionary"`
}

func delkey(c *function.Call, a delkeyArgs) (value.Value, error) {
	return set(c, setArgs{keyArg: a.keyArg, Val: value.None, Force: a.Force, Destructive: true})
}

type delvalArgs struct {
	keyArg
	Destructive bool `arg:"destructive=False" doc:"remove the grain, rather than set it to None"`
	Force       bool `arg:"force=False" doc:"do so even if it is a list or dictionary"`
}

func delval(c *function.Call, a delvalArgs) (value.Value, error) {
	return set(c, setArgs{keyArg: a.keyArg, Val: value.None, Force: a.Force, Destructive: a.Destructive})
}

type convertArg struct {
	Convert bool `arg:"convert=False" doc:"first make a list of a grain that is not one"`
}

type appendArgs struct {
	keyArg
	Val value.Value `arg:"val" doc:"the item to add, or a list of several"`
	convertArg
	delimiterArg
}

func appendItem(c *function.Call, a appendArgs) (value.Value, error) {
	return editList(c, a.Key, a.separator(), a.Convert, func(list *value.List) error {
		if value.Contains(list.Items, a.Val) {
			return refuse("The val %s was already in the list %s", value.Text(a.Val), a.Key)
		}

		if several, ok := a.Val.(*value.List); ok {
			list.Append(several.Items...)
		} else {
			list.Append(a.Val)
		}
		return nil
	})
}

type removeArgs struct {
	keyArg
	Val value.Value `arg:"val" doc:"the item to remove"`
	delimiterArg
}

func removeItem(c *function.Call, a removeArgs) (value.Value, error) {
	return editList(c, a.Key, a.separator(), false, func(list *value.List) error {
		i := slices.IndexFunc(list.Items, func(item value.Value) bool { return value.Equal(item, a.Val) })
		if i < 0 {
			return refuse("The val %s was not in the list %s", value.Text(a.Val), a.Key)
		}

		list.Items = slices.Delete(list.Items, i, i+1)
		return nil
	})
}

// editList changes the list at a path. With convert, a value that is no list first becomes the only item of one.
func editList(
	c *function.Call, path, separator string, convert bool, edit func(*value.List) error,
) (value.Value, error) {
	change := func(old value.Value) (value.Value, error) {
		list, isList := old.(*value.List)
		switch {
		case isList:
		case old == nil || convert && value.IsNone(old):
			list = value.NewList()
		case convert:
			list = value.NewList(old)
		default:
			// Only this refusal is a failure: the others find the list as it is wanted.
			c.Retcode = function.RetcodeSoftFailure
			return nil, refuse("The key %s is not a valid list", path)
		}

		err := edit(list)
		return list, err
	}

	changes, err := pathEdit{path: path, separator: separator, change: change}.run(c)
	if reason, refused := errors.AsType[refusal](err); refused {
		return value.Str(reason), nil
	}
	return changes, err
}
