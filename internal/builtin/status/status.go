// Package status reports a machine's load, memory, disks and processes.
package status

import (
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/ncruces/go-strftime"
	"github.com/shirou/gopsutil/v4/disk"
	"github.com/shirou/gopsutil/v4/host"
	"github.com/shirou/gopsutil/v4/load"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/glob"
	"github.com/brinemesh/brine/internal/lang/record"
	"github.com/brinemesh/brine/internal/lang/value"
)

var functions = []function.Function{
	{
		Name: "status.all_status", Run: function.Plain(allStatus), Platforms: function.Linux, ReadOnly: true,
		Doc: "Return the results of the other status functions, by name.",
	},
	{
		Name: "status.diskusage", Run: function.With(diskUsage), ReadOnly: true,
		Doc: "Return the available and total bytes of file systems.",
	},
	{
		Name: "status.loadavg", Run: function.Plain(loadAverage), Platforms: function.Unix, ReadOnly: true,
		Doc: "Return the load averages over 1, 5 and 15 minutes.",
	},
	{
		Name: "status.nproc", Run: function.Plain(processors), ReadOnly: true,
		Doc: "Return the number of processors that the agent may use.",
	},
	{Name: "status.time", Run: function.With(now), ReadOnly: true, Doc: "Return the local time."},
	{
		Name: "status.uptime", Run: function.Plain(uptime), ReadOnly: true,
		Doc: "Return when the machine started, how long ago that is, and how many users are logged in.",
	},
	{
		Name: "status.version", Run: function.Plain(kernelVersion), Platforms: function.Linux, ReadOnly: true,
		Doc: "Return the kernel's version line.",
	},

	{
		Name: "status.pid", Run: function.With(matchingPIDs), ReadOnly: true,
		Doc: "Return the ids, one a line, of the processes whose command line matches a regular expression.",
	},
	{
		Name: "status.procs", Run: function.Plain(processes), ReadOnly: true,
		Doc: "Return the user and the command line of each process, by its id.",
	},
	{
		Name: "status.w", Run: function.Plain(logins), Platforms: function.Linux, ReadOnly: true,
		Doc: "List who is logged in, and what they are running.",
	},

	fromProc("status.cpuinfo", "cpuinfo", cpuInfo, "Describe the last processor, as /proc/cpuinfo does."),
	fromProc("status.cpustats", "stat", cpuStats, "Return the counters of processor time, interrupts and processes."),
	fromProc("status.diskstats", "diskstats", diskStats, "Return each block device's counters of reads and writes."),
	fromProc("status.meminfo", "meminfo", memInfo, "Return each figure of /proc/meminfo, with its unit."),
	fromProc("status.netdev", "net/dev", netDev, "Return each network interface's counters."),
	fromProc("status.netstats", "net/netstat", netStats, "Return the kernel's extended TCP and IP counters."),
	fromProc("status.vmstats", "vmstat", vmStats, "Return the counters of virtual memory."),
}

func allStatus(c *function.Call) (value.Value, error) {
	const parts = "cpuinfo cpustats diskstats diskusage loadavg meminfo netdev netstats uptime vmstats w"

	all := value.NewDict()
	for name := range strings.FieldsSeq(parts) {
		part, err := c.Invoke("status."+name, nil, nil)
		if err != nil {
			return nil, fmt.Errorf("status.%s: %w", name, err)
		}
		all.Set(name, part)
	}
	return all, nil
}

func processors(*function.Call) (value.Value, error) { return value.Int(runtime.NumCPU()), nil }

type timeArgs struct {
	Format string `arg:"format=%A, %d. %B %Y %I:%M%p" doc:"the strftime format"`
}

func now(_ *function.Call, a timeArgs) (value.Value, error) {
	return value.Str(strftime.Format(a.Format, time.Now())), nil
}

func loadAverage(c *function.Call) (value.Value, error) {
	average, err := load.AvgWithContext(c.Ctx)
	if err != nil {
		return nil, err
	}
	return record.Of("1-min 5-min 15-min", record.Real, average.Load1, average.Load5, average.Load15), nil
}

func uptime(c *function.Call) (value.Value, error) {
	const minute, hour, day = 60, 60 * 60, 24 * 60 * 60

	seconds, err := host.UptimeWithContext(c.Ctx)
	if err != nil {
		return nil, err
	}
	since := time.Now().Add(-time.Duration(seconds) * time.Second).UTC()
	users, _ := host.UsersWithContext(c.Ctx) // a machine without login records has none

	return value.NewDict().
		Set("seconds", value.Int(seconds)).
		Set("since_iso", value.Str(since.Format("2006-01-02T15:04:05.000000"))).
		Set("since_t", value.Int(since.Unix())).
		Set("days", value.Int(seconds/day)).
		Set("time", value.Str(fmt.Sprintf("%d:%d", seconds%day/hour, seconds%hour/minute))).
		Set("users", value.Int(len(users))), nil
}

type diskUsageArgs struct {
	Wanted []string `arg:"*args" doc:"paths, or globs for types of file system such as ext?; without any, all"`
}

func diskUsage(c *function.Call, a diskUsageArgs) (value.Value, error) {
	paths, err := a.paths(c)
	if err != nil {
		return nil, err
	}

	all := value.NewDict()
	for _, path := range paths {
		usage, err := disk.UsageWithContext(c.Ctx, path)
		switch {
		case err == nil:
			all.Set(path, record.Of("available total", record.Count, usage.Free, usage.Total))
		case !os.IsNotExist(err):
			all.Set(path, value.NewDict().Set("available", value.None).Set("total", value.None))
		}
	}
	return all, nil
}

// paths returns the paths that are named, then the mount points of the types that are.
func (a diskUsageArgs) paths(c *function.Call) ([]string, error) {
	var paths, types []string
	for _, text := range a.Wanted {
		if strings.ContainsAny(text, `/\`) {
			paths = append(paths, text)
		} else {
			types = append(types, text)
		}
	}
	if len(a.Wanted) == 0 {
		types = []string{"*"}
	}
	if len(types) == 0 {
		return paths, nil
	}

	partitions, err := disk.PartitionsWithContext(c.Ctx, true)
	if err != nil {
		return nil, err
	}
	for _, partition := range partitions {
		if slices.ContainsFunc(types, func(pattern string) bool { return glob.Match(pattern, partition.Fstype) }) {
			paths = append(paths, partition.Mountpoint)
		}
	}
	return paths, nil
}
