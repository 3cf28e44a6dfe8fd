package grains

import (
	"fmt"
	"strings"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
)

// refusal is why an edit was not made. Salt returns that as a value, not as an error.
type refusal string

func (r refusal) Error() string { return string(r) }

const forceHint = "Use 'force=True' to overwrite."

const alreadySet = refusal("Grain is already set")

func refuse(format string, args ...any) error { return refusal(fmt.Sprintf(format, args...)) }

// pathEdit changes the grain at a path.
type pathEdit struct {
	path, separator    string
	force, destructive bool
	// change gets the present value, or nil if there is none.
	change func(old value.Value) (value.Value, error)
}

// run returns the top-level grain that it rewrote. It reads the grain under the
// file's lock, so that edits made at the same time all count.
func (e pathEdit) run(c *function.Call) (*value.Dict, error) {
	steps := strings.Split(e.path, e.separator)
	name, changes := steps[0], value.NewDict()

	err := c.Env.Grains.EditStatic(c.Ctx, func(static *value.Dict) error {
		// A grain that the file lacks starts from the value that was collected.
		var old value.Value
		if stored, ok := static.Get(name); ok {
			old = value.Clone(stored)
		} else if collected, ok := c.Env.Grains.All().Get(name); ok {
			old = value.Clone(collected)
		}

		edited, err := e.descend(old, name, steps[1:])
		if err != nil {
			return err
		}
		apply(static, changes.Set(name, edited), e.destructive)
		return nil
	})
	if err != nil {
		return changes, err
	}

	c.RefreshPillar()
	return changes, nil
}

// descend returns node, which is nil if it does not exist, with the edit made at the end of the steps.
func (e pathEdit) descend(node value.Value, name string, steps []string) (value.Value, error) {
	if len(steps) == 0 {
		return e.change(node)
	}

	// Find or make the dictionary that holds the next step.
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
			return nil, refuse("The key '%s' holds a value that is not '%s'. %s", name, step, forceHint)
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
		}
		if item == value.Str(key) {
			list.Items[i] = holder
			return holder
		}
	}

	list.Append(holder)
	return holder
}
