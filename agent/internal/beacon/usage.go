package beacon

import (
	"errors"
	"fmt"
	"math"
	"runtime"
	"slices"
	"strings"

	"github.com/shirou/gopsutil/v4/disk"
	"github.com/shirou/gopsutil/v4/load"
	"github.com/shirou/gopsutil/v4/mem"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/pyre"
	"github.com/brinemesh/brine/internal/lang/value"
)

func percentage(what string, v value.Value) (float64, error) {
	percent, ok := number(value.Str(strings.ReplaceAll(value.Text(v), "%", "")))
	if !ok {
		return 0, fmt.Errorf("%s needs a percentage, such as 90%%", what)
	}
	return percent, nil
}

func toTenths(percent float64) float64 { return math.Round(percent*10) / 10 }

func openMemUsage(_ *function.Call, config []value.Value) (Watcher, error) {
	limit, err := percentage("percent", merged(config).At("percent"))
	return pollFunc(func(c *function.Call) ([]*value.Dict, error) {
		memory, err := mem.VirtualMemoryWithContext(c.Ctx)
		if err != nil {
			return nil, err
		}
		if used := toTenths(100 - 100*float64(memory.Available)/float64(memory.Total)); used >= limit {
			return []*value.Dict{value.NewDict().Set("memusage", value.Float(used))}, nil
		}
		return nil, nil
	}), err
}

type diskLimit struct {
	mounts  *pyre.Regexp
	percent float64
}

type diskUsage []diskLimit

func openDiskUsage(_ *function.Call, config []value.Value) (Watcher, error) {
	var limits diskUsage
	for key, v := range merged(config).All() {
		pattern := value.Text(key)
		percent, err := percentage(pattern, v)
		if err != nil {
			return nil, err
		}
		var flags pyre.Flags
		if runtime.GOOS == "windows" {
			// A drive is written c:\ and listed as C:.
			pattern, flags = strings.TrimRight(pattern, `\$`), pyre.IgnoreCase
		}
		mounts, err := pyre.Compile(strings.TrimSuffix(pattern, "$")+"$", flags)
		if err != nil {
			return nil, fmt.Errorf("the mount point %s: %w", pattern, err)
		}
		limits = append(limits, diskLimit{mounts, percent})
	}
	if len(limits) == 0 {
		return nil, errors.New(`the configuration needs a mount point, such as "/: 90%"`)
	}
	return limits, nil
}

func (limits diskUsage) Poll(c *function.Call) (events []*value.Dict, err error) {
	partitions, err := disk.PartitionsWithContext(c.Ctx, true)
	mounts := make([]string, len(partitions))
	for i, partition := range partitions {
		mounts[i] = partition.Mountpoint
	}
	slices.Sort(mounts)
	mounts = slices.Compact(mounts)
	for _, limit := range limits {
		for _, mount := range mounts {
			match, failed := limit.mounts.Match(mount)
			if match == nil {
				err = errors.Join(err, failed)
				continue
			}

			usage, failed := disk.UsageWithContext(c.Ctx, mount)
			if failed != nil {
				err = errors.Join(err, fmt.Errorf("measure %s: %w", mount, failed))
				continue
			}

			if used := toTenths(usage.UsedPercent); used >= limit.percent {
				data := value.NewDict().Set("diskusage", value.Float(used)).Set("mount", value.Str(mount))
				events = append(events, data)
			}
		}
	}
	return events, err
}

var loadPeriods = [3]string{"1m", "5m", "15m"}

type loadWatcher struct {
	low, high             [3]float64
	onChange, emitAtStart bool
	// sides holds where each average last stood: -1 below its range, 1 above it. It is nil at first.
	sides []int
}

func openLoad(_ *function.Call, config []value.Value) (Watcher, error) {
	options, w := merged(config), &loadWatcher{emitAtStart: true}
	averages, err := section(options, "averages")
	if err != nil {
		return nil, err
	}
	given := 0
	for i, period := range loadPeriods {
		w.high[i] = math.Inf(1)
		if !averages.Has(period) {
			continue
		}
		given++

		var lowOK, highOK bool
		if bounds, _ := value.Sequence(averages.At(period)); len(bounds) == 2 {
			w.low[i], lowOK = number(bounds[0])
			w.high[i], highOK = number(bounds[1])
		}
		if !lowOK || !highOK {
			return nil, fmt.Errorf("the average %s needs a list of two numbers: the lowest and the highest", period)
		}
	}
	if given == 0 || given < averages.Len() {
		return nil, errors.New("averages must hold 1m, 5m or 15m, and nothing else")
	}

	err = flags(options, map[string]*bool{"onchangeonly": &w.onChange, "emitatstartup": &w.emitAtStart})
	return w, err
}

func (w *loadWatcher) Poll(c *function.Call) ([]*value.Dict, error) {
	now, err := load.AvgWithContext(c.Ctx)
	if err != nil {
		return nil, err
	}
	return w.eventsFor([3]float64{now.Load1, now.Load5, now.Load15}), nil
}

func (w *loadWatcher) eventsFor(averages [3]float64) []*value.Dict {
	data, sides, fire := value.NewDict(), make([]int, len(averages)), false
	for i, average := range averages {
		data.Set(loadPeriods[i], value.Float(average))
		switch {
		case average < w.low[i]:
			sides[i] = -1
		case average > w.high[i]:
			sides[i] = 1
		default:
			continue
		}

		isNew := w.emitAtStart
		if w.sides != nil {
			isNew = w.sides[i] != sides[i]
		}
		fire = fire || isNew || !w.onChange
	}

	w.sides = sides
	if fire {
		return []*value.Dict{data}
	}
	return nil
}
