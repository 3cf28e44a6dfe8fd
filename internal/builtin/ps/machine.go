package ps

import (
	"math"
	"os"
	"time"

	"github.com/ncruces/go-strftime"
	"github.com/shirou/gopsutil/v4/cpu"
	"github.com/shirou/gopsutil/v4/host"
	"github.com/shirou/gopsutil/v4/mem"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/record"
	"github.com/brinemesh/brine/internal/lang/value"
)

func tenths(percent float64) value.Value { return value.Float(math.Round(percent*10) / 10) }

type perCPUArg struct {
	PerCPU bool `arg:"per_cpu=False" doc:"return a list, with an item for each processor"`
}

// listOrOnly returns the list of figures if the caller asked for each processor's, and else the only one.
func listOrOnly[T any](a perCPUArg, figures []T, convert func(T) value.Value) value.Value {
	list := value.NewList()
	for _, figure := range figures {
		list.Append(convert(figure))
	}

	if !a.PerCPU && len(figures) > 0 {
		return list.Items[0]
	}
	return list
}

type cpuPercentArgs struct {
	Interval time.Duration `arg:"interval=0.1" doc:"the seconds to measure for"`
	perCPUArg
}

func cpuPercent(c *function.Call, a cpuPercentArgs) (value.Value, error) {
	percents, err := cpu.PercentWithContext(c.Ctx, a.Interval, a.PerCPU)
	if err != nil {
		return nil, err
	}
	return listOrOnly(a.perCPUArg, percents, tenths), nil
}

func cpuTimes(c *function.Call, a perCPUArg) (value.Value, error) {
	times, err := cpu.TimesWithContext(c.Ctx, a.PerCPU)
	if err != nil {
		return nil, err
	}

	return listOrOnly(a, times, func(t cpu.TimesStat) value.Value {
		return record.Of("user nice system idle iowait irq softirq steal guest guest_nice", record.Real,
			t.User, t.Nice, t.System, t.Idle, t.Iowait, t.Irq, t.Softirq, t.Steal, t.Guest, t.GuestNice)
	}), nil
}

func cpuCount(c *function.Call) (value.Value, error) {
	count, err := cpu.CountsWithContext(c.Ctx, true)
	return value.Int(count), err
}

func virtualMemory(c *function.Call) (value.Value, error) {
	m, err := mem.VirtualMemoryWithContext(c.Ctx)
	if err != nil {
		return nil, err
	}

	percent := 100 * float64(m.Total-m.Available) / float64(m.Total)
	details := record.Of("used free active inactive buffers cached shared slab", record.Count,
		m.Used, m.Free, m.Active, m.Inactive, m.Buffers, m.Cached, m.Shared, m.Slab)
	return record.Of("total available", record.Count, m.Total, m.Available).
		Set("percent", tenths(percent)).
		Update(details), nil
}

func totalMemory(c *function.Call) (value.Value, error) {
	m, err := mem.VirtualMemoryWithContext(c.Ctx)
	if err != nil {
		return nil, err
	}
	return value.Int(m.Total), nil
}

func swapMemory(c *function.Call) (value.Value, error) {
	m, err := mem.SwapMemoryWithContext(c.Ctx)
	if err != nil {
		return nil, err
	}

	return record.Of("total used free", record.Count, m.Total, m.Used, m.Free).
		Set("percent", tenths(m.UsedPercent)).
		Set("sin", value.Int(m.Sin)).
		Set("sout", value.Int(m.Sout)), nil
}

type bootTimeArgs struct {
	Format string `arg:"time_format=None" doc:"a strftime format; without one, the time is in seconds since 1970"`
}

func bootTime(c *function.Call, a bootTimeArgs) (value.Value, error) {
	seconds, err := host.BootTimeWithContext(c.Ctx)
	if err != nil {
		return nil, err
	}

	if a.Format == "" {
		return value.Int(seconds), nil
	}
	return value.Str(strftime.Format(a.Format, time.Unix(int64(seconds), 0))), nil
}

func users(c *function.Call) (value.Value, error) {
	// A machine without login records has no users.
	sessions, err := host.UsersWithContext(c.Ctx)
	if err != nil && !os.IsNotExist(err) {
		return nil, err
	}

	list := value.NewList()
	for _, s := range sessions {
		session := record.Of("name terminal host", record.Text, s.User, s.Terminal, s.Host)
		list.Append(session.Set("started", value.Float(s.Started)))
	}
	return list, nil
}
