package ps

import (
	"math"
	"os"
	"strings"
	"time"

	"github.com/ncruces/go-strftime"
	"github.com/shirou/gopsutil/v4/cpu"
	"github.com/shirou/gopsutil/v4/disk"
	"github.com/shirou/gopsutil/v4/host"
	"github.com/shirou/gopsutil/v4/mem"
	"github.com/shirou/gopsutil/v4/net"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/fileops"
	"github.com/brinemesh/brine/internal/lang/record"
	"github.com/brinemesh/brine/internal/lang/value"
)

func tenths(percent float64) value.Value { return value.Float(math.Round(percent*10) / 10) }

// perCPU returns the list of figures if the caller asked for each processor's, and else the only one.
func perCPU[T any](c *function.Call, figures []T, convert func(T) value.Value) value.Value {
	list := value.NewList()
	for _, figure := range figures {
		list.Append(convert(figure))
	}
	if !c.Bool("per_cpu") && len(figures) > 0 {
		return list.Items[0]
	}
	return list
}

func cpuPercent(c *function.Call) (value.Value, error) {
	percents, err := cpu.PercentWithContext(c.Ctx, c.Seconds("interval"), c.Bool("per_cpu"))
	return perCPU(c, percents, tenths), err
}

func cpuTimes(c *function.Call) (value.Value, error) {
	times, err := cpu.TimesWithContext(c.Ctx, c.Bool("per_cpu"))
	return perCPU(c, times, func(t cpu.TimesStat) value.Value {
		return record.Of("user nice system idle iowait irq softirq steal guest guest_nice", record.Real,
			t.User, t.Nice, t.System, t.Idle, t.Iowait, t.Irq, t.Softirq, t.Steal, t.Guest, t.GuestNice)
	}), err
}

func cpuCount(c *function.Call) (value.Value, error) {
	count, err := cpu.CountsWithContext(c.Ctx, true)
	return value.Int(count), err
}

func virtualMemory(c *function.Call) (value.Value, error) {
	m, err := mem.VirtualMemoryWithContext(c.Ctx)
	if err != nil {
		return value.None, err
	}
	return record.Of("total available", record.Count, m.Total, m.Available).
		Set("percent", tenths(100*float64(m.Total-m.Available)/float64(m.Total))).
		Update(record.Of("used free active inactive buffers cached shared slab", record.Count,
			m.Used, m.Free, m.Active, m.Inactive, m.Buffers, m.Cached, m.Shared, m.Slab)), nil
}

func totalMemory(c *function.Call) (value.Value, error) {
	m, err := mem.VirtualMemoryWithContext(c.Ctx)
	if err != nil {
		return value.None, err
	}
	return value.Int(m.Total), nil
}

func swapMemory(c *function.Call) (value.Value, error) {
	m, err := mem.SwapMemoryWithContext(c.Ctx)
	if err != nil {
		return value.None, err
	}
	return record.Of("total used free", record.Count, m.Total, m.Used, m.Free).Set("percent", tenths(m.UsedPercent)).
		Set("sin", value.Int(m.Sin)).Set("sout", value.Int(m.Sout)), nil
}

func usageAt(c *function.Call, path string) (*value.Dict, error) {
	u, err := disk.UsageWithContext(c.Ctx, path)
	if err != nil {
		return nil, err
	}
	return record.Of("total used free", record.Count, u.Total, u.Used, u.Free).Set("percent", tenths(u.UsedPercent)), nil
}

func diskUsage(c *function.Call) (value.Value, error) { return usageAt(c, c.Str("path")) }

func partitions(withUsage bool) func(*function.Call) (value.Value, error) {
	return func(c *function.Call) (value.Value, error) {
		found, err := disk.PartitionsWithContext(c.Ctx, c.Bool("all"))
		list := value.NewList()
		for _, p := range found {
			described := record.Of("device mountpoint fstype opts", record.Text, p.Device, p.Mountpoint, p.Fstype, strings.Join(p.Opts, ","))
			if withUsage {
				usage, _ := usageAt(c, p.Mountpoint) // one that cannot be read is listed without figures
				described.Update(usage)
			}
			list.Append(described)
		}
		return list, err
	}
}

func bootTime(c *function.Call) (value.Value, error) {
	seconds, err := host.BootTimeWithContext(c.Ctx)
	if format := c.Str("time_format"); format != "" {
		return value.Str(strftime.Format(format, time.Unix(int64(seconds), 0))), err
	}
	return value.Int(seconds), err
}

// counters returns one device's counters, False if it has none, or without a name the sums of all.
func counters(names, wanted string, byDevice map[string][]uint64) value.Value {
	if wanted != "" {
		if byDevice[wanted] == nil {
			return value.False
		}
		return record.Of(names, record.Count, byDevice[wanted]...)
	}
	sums := make([]uint64, len(strings.Fields(names)))
	for _, device := range byDevice {
		for i, n := range device {
			sums[i] += n
		}
	}
	return record.Of(names, record.Count, sums...)
}

func networkCounters(c *function.Call) (value.Value, error) {
	links, err := net.IOCountersWithContext(c.Ctx, true)
	byName := map[string][]uint64{}
	for _, l := range links {
		byName[l.Name] = []uint64{l.BytesSent, l.BytesRecv, l.PacketsSent, l.PacketsRecv, l.Errin, l.Errout, l.Dropin, l.Dropout}
	}
	return counters("bytes_sent bytes_recv packets_sent packets_recv errin errout dropin dropout", c.Str("interface"), byName), err
}

func diskCounters(c *function.Call) (value.Value, error) {
	disks, err := disk.IOCountersWithContext(c.Ctx)
	byName := map[string][]uint64{}
	for name, d := range disks {
		// A partition's traffic is in its disk's counters already.
		if c.Has("device") || !fileops.Exists("/sys/class/block/"+name+"/partition") {
			byName[name] = []uint64{d.ReadCount, d.WriteCount, d.ReadBytes, d.WriteBytes, d.ReadTime, d.WriteTime, d.MergedReadCount, d.MergedWriteCount, d.IoTime}
		}
	}
	const names = "read_count write_count read_bytes write_bytes read_time write_time read_merged_count write_merged_count busy_time"
	return counters(names, c.Str("device"), byName), err
}

func users(c *function.Call) (value.Value, error) {
	sessions, err := host.UsersWithContext(c.Ctx)
	if os.IsNotExist(err) {
		err = nil
	}
	list := value.NewList()
	for _, s := range sessions {
		list.Append(record.Of("name terminal host", record.Text, s.User, s.Terminal, s.Host).Set("started", value.Float(s.Started)))
	}
	return list, err
}
