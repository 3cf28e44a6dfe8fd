package ps

import (
	"strings"

	"github.com/shirou/gopsutil/v4/cpu"
	"github.com/shirou/gopsutil/v4/process"

	"github.com/brinemesh/brine/internal/lang/record"
	"github.com/brinemesh/brine/internal/lang/value"
)

const attributes = "pid ppid name exe cwd cmdline username status " +
	"create_time num_threads cpu_times memory_info memory_percent"

// attribute returns None for what cannot be read.
func attribute(p *process.Process, name string) value.Value {
	whole := func(n int32) value.Value { return value.Int(n) }

	switch name {
	case "pid":
		return whole(p.Pid)
	case "ppid":
		return orNone(p.Ppid, whole)
	case "name":
		return orNone(p.Name, record.Text)
	case "exe":
		return orNone(p.Exe, record.Text)
	case "cwd":
		return orNone(p.Cwd, record.Text)
	case "username":
		return orNone(p.Username, record.Text)
	case "num_threads":
		return orNone(p.NumThreads, whole)
	case "cmdline":
		return orNone(p.CmdlineSlice, func(args []string) value.Value { return value.StrList(args) })
	case "status":
		return orNone(p.Status, statusName)
	case "create_time":
		return orNone(p.CreateTime, func(milliseconds int64) value.Value { return value.Float(milliseconds) / 1000 })
	case "memory_percent":
		return orNone(p.MemoryPercent, func(percent float32) value.Value { return value.Float(percent) })
	case "memory_info":
		return orNone(p.MemoryInfo, func(m *process.MemoryInfoStat) value.Value {
			return record.Of("rss vms", record.Count, m.RSS, m.VMS)
		})
	case "cpu_times":
		return orNone(p.Times, func(t *cpu.TimesStat) value.Value {
			return record.Of("user system iowait", record.Real, t.User, t.System, t.Iowait)
		})
	}
	return value.None
}

func orNone[T any](read func() (T, error), convert func(T) value.Value) value.Value {
	if got, err := read(); err == nil {
		return convert(got)
	}
	return value.None
}

// statusName uses psutil's words, which Salt reports.
func statusName(status []string) value.Value {
	name := strings.Join(status, "")
	switch name {
	case process.Sleep:
		name = "sleeping"
	case process.Stop:
		name = "stopped"
	case process.Blocked:
		name = "disk-sleep"
	}
	return value.Str(name)
}

func describe(p *process.Process, names ...string) *value.Dict {
	described := value.NewDict()
	for _, name := range names {
		described.Set(name, attribute(p, name))
	}
	return described
}
