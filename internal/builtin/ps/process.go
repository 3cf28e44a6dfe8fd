package ps

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"os"
	"runtime"
	"slices"
	"strings"
	"syscall"

	"github.com/shirou/gopsutil/v4/cpu"
	"github.com/shirou/gopsutil/v4/process"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/linefile"
	"github.com/brinemesh/brine/internal/host/retry"
	"github.com/brinemesh/brine/internal/host/systool"
	"github.com/brinemesh/brine/internal/lang/pyre"
	"github.com/brinemesh/brine/internal/lang/record"
	"github.com/brinemesh/brine/internal/lang/value"
)

func pidList(c *function.Call) (value.Value, error) {
	pids, err := process.PidsWithContext(c.Ctx)
	slices.Sort(pids)
	list := value.NewList()
	for _, pid := range pids {
		list.Append(value.Int(pid))
	}
	return list, err
}

// named refuses the ids that the system reads as a whole group of processes.
func named(c *function.Call) (*process.Process, error) {
	if pid := c.Int("pid"); pid <= 0 || pid > math.MaxInt32 {
		return nil, function.BadArgument("pid must be the id of one process")
	}
	return process.NewProcessWithContext(c.Ctx, int32(c.Int("pid")))
}

func signal(c *function.Call, p *process.Process) (existed bool, err error) {
	if runtime.GOOS == "windows" {
		err = p.KillWithContext(c.Ctx)
	} else {
		err = p.SendSignalWithContext(c.Ctx, syscall.Signal(c.Int("signal")))
	}
	if errors.Is(err, os.ErrProcessDone) {
		return false, nil
	}
	return err == nil, err
}

func killPID(c *function.Call) (value.Value, error) {
	p, err := named(c)
	if errors.Is(err, process.ErrorProcessNotRunning) {
		return value.False, nil
	} else if err != nil {
		return value.None, err
	}
	existed, err := signal(c, p)
	return value.Bool(existed), err
}

func matching(c *function.Call, expression string) ([]*process.Process, error) {
	pattern, err := pyre.Compile(expression, 0)
	if err != nil {
		return nil, function.BadArgument("pattern is not a regular expression: %v", err)
	}
	running, err := process.ProcessesWithContext(c.Ctx)
	var found []*process.Process
	for _, p := range running {
		read := p.NameWithContext
		if c.Bool("full") {
			read = p.CmdlineWithContext
		}
		text, _ := read(c.Ctx) // one that has ended, or is closed to us, matches nothing
		if match, err := pattern.Search(text); err != nil {
			return nil, err
		} else if match != nil && (!c.Has("user") || value.Equal(attribute(p, "username"), c.Value("user"))) {
			found = append(found, p)
		}
	}
	return found, err
}

func pgrep(c *function.Call) (value.Value, error) {
	expression := c.Str("pattern")
	if !c.Bool("pattern_is_regex") {
		expression = pyre.Escape(expression)
	}
	found, err := matching(c, expression)
	if len(found) == 0 {
		return value.None, err
	}
	pids := value.NewList()
	for _, p := range found {
		pids.Append(value.Int(p.Pid))
	}
	return pids, err
}

func pkill(c *function.Call) (value.Value, error) {
	if c.Str("pattern") == "" {
		return value.None, function.BadArgument("pattern is empty, and would match every process")
	}
	found, err := matching(c, pyre.Escape(c.Str("pattern")))
	killed := value.NewList()
	for _, p := range found {
		if int(p.Pid) == os.Getpid() {
			continue
		}
		existed, failure := signal(c, p)
		if err = errors.Join(err, failure); existed {
			killed.Append(value.Int(p.Pid))
		}
	}
	if len(killed.Items) == 0 {
		return value.None, err
	}
	return value.NewDict().Set("killed", killed), err
}

const attributes = "pid ppid name exe cwd cmdline username status create_time num_threads cpu_times memory_info memory_percent"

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
	return value.Str(cmp.Or(map[string]string{process.Sleep: "sleeping", process.Stop: "stopped", process.Blocked: "disk-sleep"}[name], name))
}

func describe(p *process.Process, names ...string) *value.Dict {
	described := value.NewDict()
	for _, name := range names {
		described.Set(name, attribute(p, name))
	}
	return described
}

func procInfo(c *function.Call) (value.Value, error) {
	p, err := named(c)
	if err != nil {
		return value.None, err
	}
	known, names := strings.Fields(attributes), c.Strings("attrs")
	for _, name := range names {
		if !slices.Contains(known, name) {
			return value.None, function.BadArgument("brine does not implement the attribute '%s'; it has: %s", name, attributes)
		}
	}
	if len(names) == 0 {
		names = known
	}
	return describe(p, names...), nil
}

func withStatus(c *function.Call) (value.Value, error) {
	running, err := process.ProcessesWithContext(c.Ctx)
	list := value.NewList()
	for _, p := range running {
		if value.Equal(attribute(p, "status"), c.Value("status")) {
			list.Append(describe(p, "pid", "name"))
		}
	}
	return list, err
}

func top(c *function.Call) (value.Value, error) {
	running, err := process.ProcessesWithContext(c.Ctx)
	if err != nil {
		return value.None, err
	}
	used := map[*process.Process]float64{}
	measure := func(sign float64) {
		running = slices.DeleteFunc(running, func(p *process.Process) bool {
			times, err := p.TimesWithContext(c.Ctx)
			if err == nil {
				used[p] += sign * (times.User + times.System)
			}
			return err != nil
		})
	}
	measure(-1)
	if err := retry.Sleep(c.Ctx, c.Seconds("interval")); err != nil {
		return value.None, err
	}
	measure(1)
	slices.SortStableFunc(running, func(a, b *process.Process) int { return cmp.Compare(used[b], used[a]) })
	list := value.NewList()
	for _, p := range running[:min(len(running), max(c.Int("num_processes"), 0))] {
		command := attribute(p, "cmdline")
		if !value.Truth(command) {
			command = attribute(p, "name")
		}
		list.Append(value.NewDict().Set("cmd", command).Set("user", attribute(p, "username")).Update(describe(p, "status", "pid", "create_time")).
			Set("cpu", attribute(p, "cpu_times")).Set("mem", attribute(p, "memory_info")))
	}
	return list, nil
}

func psaux(c *function.Call) (value.Value, error) {
	pattern, err := pyre.Compile(c.Str("name"), 0)
	if err != nil {
		return value.None, function.BadArgument("name is not a regular expression: %v", err)
	}
	output, err := systool.Run(c.Ctx, "ps", "aux")
	var found []string
	for _, line := range linefile.SplitLines(output) {
		if match, err := pattern.Search(line); err != nil {
			return value.None, err
		} else if match != nil && !strings.Contains(line, " ps.psaux ") {
			found = append(found, line)
		}
	}
	count := fmt.Sprintf("%d occurence(s).", len(found)) //nolint:misspell // as Salt spells it, for scripts
	return value.NewList(c.Value("name"), value.StrList(found), value.Str(count)), err
}
