package beacon

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/suggest"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/protocol/jobs"
)

// The bounds on a beacon's interval.
const (
	minInterval = 10 * time.Millisecond
	maxInterval = 10 * 365 * 24 * time.Hour
)

// Opener checks a configuration, from which the options that all beacons have
// are gone. Its watcher holds no resource until the first poll.
type Opener func(c *function.Call, config []value.Value) (Watcher, error)

// Watcher is a configured beacon. One goroutine uses it, and closes it at the end if it is an io.Closer.
type Watcher interface {
	// Poll returns the data of the events to send, perhaps beside an error. A "tag" in the data ends the event's tag.
	Poll(c *function.Call) ([]*value.Dict, error)
}

type pollFunc func(c *function.Call) ([]*value.Dict, error)

func (f pollFunc) Poll(c *function.Call) ([]*value.Dict, error) { return f(c) }

type kind struct {
	open Opener
	// follows marks a kind that reads a stream. It polls at every loop, and its interval only spaces the reports.
	follows bool
	// seesStates marks a kind that would report the work of a state run even after that has ended.
	seesStates bool
}

func builtIn() map[string]kind {
	kinds := map[string]kind{
		"diskusage": {open: openDiskUsage}, "memusage": {open: openMemUsage}, "ps": {open: openProcesses},
		"service": {open: openServices}, "status": {open: openStatus},
	}
	if runtime.GOOS != "windows" {
		kinds["load"], kinds["log"] = kind{open: openLoad}, kind{open: openLog, follows: true}
	}
	addSystemKinds(kinds)
	return kinds
}

// Available implements function.Beacons.
func (e *Engine) Available(ctx context.Context) []string {
	names := slices.Collect(maps.Keys(builtIn()))
	if e.Provided != nil {
		names = append(names, e.Provided(ctx)...)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (e *Engine) find(ctx context.Context, name string) (kind, error) {
	if e.Lookup != nil {
		if open := e.Lookup(ctx, name); open != nil {
			return kind{open: open}, nil
		}
	}

	found, ok := builtIn()[name]
	switch {
	case !ok:
		return kind{}, fmt.Errorf("the beacon %q is not available.%s", name, suggest.Hint(name, e.Available(ctx)))
	case function.Present(e.Env.Device):
		const format = "the beacon %q is refused: on a proxy agent it would watch the proxy's own host, not the device"
		return kind{}, fmt.Errorf(format, name)
	}
	return found, nil
}

// beacon is a configuration that has passed its checks.
type beacon struct {
	kind
	Watcher
	interval                        time.Duration
	yieldsToStates, once, coalesces bool
}

// Check implements function.Beacons.
func (e *Engine) Check(c *function.Call, name string, config value.Value) error {
	_, err := e.open(c, name, config)
	return err
}

func (e *Engine) open(c *function.Call, name string, config value.Value) (b beacon, err error) {
	if err := jobs.CheckTag(name); err != nil || name == "enabled" {
		return b, fmt.Errorf("%.40q cannot be the name of a beacon", name)
	}
	common, rest, err := split(config)
	if err != nil {
		return b, err
	}
	if other := common.At("beacon_module"); value.Truth(other) {
		name = value.Text(other)
	}
	b.kind, err = e.find(c.Ctx, name)
	if err != nil {
		return b, err
	}

	b.interval = e.Loop
	if value.Truth(common.At("interval")) {
		seconds, ok := number(common.At("interval"))
		if !ok || seconds < minInterval.Seconds() || seconds > maxInterval.Seconds() {
			return b, fmt.Errorf("interval must be a number of seconds, from %v to ten years", minInterval.Seconds())
		}
		b.interval = time.Duration(seconds * float64(time.Second))
	}
	b.yieldsToStates, b.once = value.Truth(common.At("disable_during_state_run")), value.Truth(common.At("run_once"))
	b.coalesces = b.follows && value.Truth(merged(rest).At("coalesce"))
	b.Watcher, err = b.open(c, rest)
	return b, err
}

// split takes the options that all beacons have out of a copy of a configuration.
func split(config value.Value) (common *value.Dict, rest []value.Value, err error) {
	items, isList := value.Sequence(value.Clone(config))
	if !isList {
		return nil, nil, errors.New(`the configuration must be a list, with lines such as "- interval: 10"`)
	}
	common = value.NewDict()
	for i, item := range items {
		options, ok := item.(*value.Dict)
		if !ok {
			return nil, nil, fmt.Errorf(`item %d of the configuration must be a mapping, such as "interval: 10"`, i+1)
		}
		for _, key := range []string{"beacon_module", "disable_during_state_run", "enabled", "interval", "run_once"} {
			if v, had := options.Delete(value.Str(key)); had {
				common.Set(key, v)
			}
		}
		if options.Len() > 0 {
			rest = append(rest, options)
		}
	}
	return common, rest, nil
}

// merged joins the items of a configuration into one mapping.
func merged(config []value.Value) *value.Dict {
	all := value.NewDict()
	for _, item := range config {
		options, _ := item.(*value.Dict)
		all.Update(options)
	}
	return all
}

// section returns the option that lists what a beacon watches.
func section(options *value.Dict, key string) (*value.Dict, error) {
	dict, ok := options.At(key).(*value.Dict)
	if !ok {
		return nil, fmt.Errorf("the configuration needs %s, as a mapping", key)
	}
	return dict, nil
}

// flags reads true-or-false options into their variables, which hold the defaults.
func flags(options *value.Dict, into map[string]*bool) error {
	for _, key := range slices.Sorted(maps.Keys(into)) {
		if v, ok := options.At(key).(value.Bool); ok {
			*into[key] = bool(v)
		} else if !value.IsNone(options.At(key)) {
			return fmt.Errorf("%s must be true or false", key)
		}
	}
	return nil
}

// number also reads text that spells one.
func number(v value.Value) (float64, bool) {
	n, err := strconv.ParseFloat(strings.TrimSpace(value.Text(v)), 64)
	return n, err == nil && !math.IsNaN(n)
}
