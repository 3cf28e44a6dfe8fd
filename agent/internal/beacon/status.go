package beacon

import (
	"errors"
	"fmt"
	"time"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
)

const isoLayout = "2006-01-02T15:04:05.000000"

func openStatus(c *function.Call, config []value.Value) (Watcher, error) {
	wanted := merged(config)
	for name := range wanted.All() {
		if _, err := c.Env.Functions.Lookup("status." + value.Text(name)); err != nil {
			return nil, err
		}
	}
	if wanted.Len() == 0 {
		for _, name := range []string{"loadavg", "cpustats", "meminfo", "vmstats", "time"} {
			if _, err := c.Env.Functions.Lookup("status." + name); err == nil {
				wanted.Set(name, value.Str("all"))
			}
		}
	}
	return pollFunc(func(c *function.Call) (_ []*value.Dict, err error) {
		data := value.NewDict()
		for name, items := range wanted.All() {
			found, failed := readStatus(c, "status."+value.Text(name), items)
			data.Set(value.Text(name), found)
			err = errors.Join(err, failed)
		}

		now := value.Str(time.Now().UTC().Format(isoLayout))
		return []*value.Dict{value.NewDict().Set("tag", now).Set("data", data)}, err
	}), nil
}

// readStatus returns what it could find, even beside an error.
func readStatus(c *function.Call, fun string, wanted value.Value) (value.Value, error) {
	picked := value.NewDict()
	whole, err := c.Invoke(fun, nil, nil)
	if err != nil {
		return picked, fmt.Errorf("%s: %w", fun, err)
	}

	items := value.Items(wanted)
	if value.IsNone(wanted) {
		return picked, fmt.Errorf("%s has no item None", fun)
	}
	if value.Contains(items, value.Str("all")) {
		return whole, nil
	}
	for _, item := range items {
		if v, ok := value.Step(whole, value.Text(item)); ok {
			err = errors.Join(err, picked.Put(item, v))
		} else {
			err = errors.Join(err, fmt.Errorf("%s has no item %s", fun, value.Repr(item)))
		}
	}
	return picked, err
}
