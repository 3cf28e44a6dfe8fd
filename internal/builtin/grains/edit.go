package grains

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
)

// refusal is why an edit was not made. Salt returns that as a value, not as an error.
type refusal string

func (r refusal) Error() string { return string(r) }

const alreadySet = refusal("Grain is already set")

func refuse(format string, args ...any) error { return refusal(fmt.Sprintf(format, args...)) }

func setval(c *function.Call) (value.Value, error) {
	return store(c, value.NewDict().Set(c.Str("key"), c.Value("val")))
}

func setvals(c *function.Call) (value.Value, error) { return store(c, c.Dict("grains").Copy()) }

func store(c *function.Call, changes *value.Dict) (value.Value, error) {
	return changes, editStatic(c, func(static *value.Dict) error {
		apply(static, changes, c.Bool("destructive"))
		return nil
	})
}

func editStatic(c *function.Call, edit func(static *value.Dict) error) error {
	err := c.Env.Grains.EditStatic(c.Ctx, edit)
	if err == nil {
		c.GrainsChanged()
	}
	return err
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

// pathEdit changes the grain at the call's key.
type pathEdit struct {
	force, destructive bool
	// change gets the present value, or nil if there is none.
	change func(old value.Value) (value.Value, error)
}

// run returns the top-level grain that it rewrote. It reads the grain under the
// file's lock, so that edits made at the same time all count.
func (e pathEdit) run(c *function.Call) (*value.Dict, error) {
	steps := strings.Split(c.Str("key"), delimiter(c))
	changes := value.NewDict()
	return changes, editStatic(c, func(static *value.Dict) error {
		top, ok := static.Get(steps[0])
		if !ok {
			if top, ok = c.Env.Grains.All().Get(steps[0]); !ok {
				top = nil
			}
		}
		if top != nil {
			top = value.Clone(top)
		}
		top, err := e.descend(top, steps[0], steps[1:])
		if err == nil {
			apply(static, changes.Set(steps[0], top), e.destructive)
		}
		return err
	})
}

func (e pathEdit) descend(node value.Value, name string, steps []string) (value.Value, error) {
	if len(steps) == 0 {
		return e.change(node)
	}
	step, holder := steps[0], value.NewDict()
	switch found := node.(type) {
	case nil:
		node = holder
	case *value.Dict:
		holder = found
	case *value.List:
		holder = holderIn(found, step)
	default:
		if !e.force && node != value.Str(step) {
			return nil, refuse("The key '%s' holds a value that is not '%s'. Use 'force=True' to overwrite.", name, step)
		}
		node = holder
	}
	child, ok := holder.Get(step)
	if !ok {
		child = nil
	}
	child, err := e.descend(child, step, steps[1:])
	if err != nil {
		return nil, err
	}
	if e.destructive && value.IsNone(child) {
		holder.Delete(value.Str(step))
	} else {
		holder.Set(step, child)
	}
	return node, nil
}

// holderIn returns the dictionary in a list that has a key. Failing that, it
// puts a new one in place of the bare key, or at the end.
func holderIn(list *value.List, key string) *value.Dict {
	holder := value.NewDict()
	for i, item := range list.Items {
		if dict, ok := item.(*value.Dict); ok && dict.Has(key) {
			return dict
		} else if item == value.Str(key) {
			list.Items[i] = holder
			return holder
		}
	}
	list.Append(holder)
	return holder
}

func set(c *function.Call) (value.Value, error) {
	return assign(c, c.Value("val"), c.Bool("destructive"))
}

func delkey(c *function.Call) (value.Value, error) { return assign(c, value.None, true) }

func delval(c *function.Call) (value.Value, error) {
	return assign(c, value.None, c.Bool("destructive"))
}

func nested(v value.Value) bool { return v.TypeName() == "dict" || v.TypeName() == "list" }

func assign(c *function.Call, v value.Value, destructive bool) (value.Value, error) {
	changes, err := pathEdit{c.Bool("force"), destructive, func(old value.Value) (value.Value, error) {
		switch {
		case old == nil:
		case value.Equal(old, v) && (!destructive || !value.IsNone(v)):
			return nil, alreadySet
		case c.Bool("force") || value.IsNone(old):
		case nested(old):
			return nil, refuse("The key '%s' exists but is a dict or a list. Use 'force=True' to overwrite.", c.Str("key"))
		case nested(v):
			return nil, refuse("The key '%s' exists and the given value is a dict or a list. Use 'force=True' to overwrite.", c.Str("key"))
		}
		return v, nil
	}}.run(c)
	reason, refused := errors.AsType[refusal](err)
	if err != nil && !refused {
		return nil, err
	}
	return value.NewDict().Set("comment", value.Str(reason)).Set("changes", changes).Set("result", value.Bool(!refused || reason == alreadySet)), nil
}

func editList(c *function.Call, convert bool, change func(*value.List) error) (value.Value, error) {
	changes, err := pathEdit{change: func(old value.Value) (value.Value, error) {
		list, isList := old.(*value.List)
		switch {
		case isList:
		case old == nil || convert && value.IsNone(old):
			list = value.NewList()
		case convert:
			list = value.NewList(old)
		default:
			c.Retcode = function.RetcodeSoftFailure // the other refusals find the list as it is wanted
			return nil, refuse("The key %s is not a valid list", c.Str("key"))
		}
		return list, change(list)
	}}.run(c)
	if reason, refused := errors.AsType[refusal](err); refused {
		return value.Str(reason), nil
	}
	return changes, err
}

func appendItem(c *function.Call) (value.Value, error) {
	v := c.Value("val")
	return editList(c, c.Bool("convert"), func(list *value.List) error {
		if value.Contains(list.Items, v) {
			return refuse("The val %s was already in the list %s", value.Text(v), c.Str("key"))
		}
		if several, ok := v.(*value.List); ok {
			list.Append(several.Items...)
		} else {
			list.Append(v)
		}
		return nil
	})
}

func removeItem(c *function.Call) (value.Value, error) {
	v := c.Value("val")
	return editList(c, false, func(list *value.List) error {
		i := slices.IndexFunc(list.Items, func(item value.Value) bool { return value.Equal(item, v) })
		if i < 0 {
			return refuse("The val %s was not in the list %s", value.Text(v), c.Str("key"))
		}
		list.Items = slices.Delete(list.Items, i, i+1)
		return nil
	})
}
