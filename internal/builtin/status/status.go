// Package status reports a machine's load, memory, disks and processes.
package status

import (
	"fmt"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ncruces/go-strftime"
	"github.com/shirou/gopsutil/v4/disk"
	"github.com/shirou/gopsutil/v4/host"
	"github.com/shirou/gopsutil/v4/load"
	"github.com/shirou/gopsutil/v4/process"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/systool"
	"github.com/brinemesh/brine/internal/lang/glob"
	"github.com/brinemesh/brine/internal/lang/pyre"
	"github.com/brinemesh/brine/internal/lang/record"
	"github.com/brinemesh/brine/internal/lang/value"
)

var functions = []function.Function{
	{Name: "status.all_status", Platforms: function.Linux, ReadOnly: true, OldRun: allStatus, Doc: "Return the results of the other status functions, by name."},
	{Name: "status.cpuinfo", Platforms: function.Linux, ReadOnly: true, OldRun: fromProc("cpuinfo", cpuInfo), Doc: "Describe the last processor, as /proc/cpuinfo does."},
	{Name: "status.cpustats", Platforms: function.Linux, ReadOnly: true, OldRun: fromProc("stat", cpuStats), Doc: "Return the counters of processor time, interrupts and processes."},
	{Name: "status.diskstats", Platforms: function.Linux, ReadOnly: true, OldRun: fromProc("diskstats", diskStats), Doc: "Return each block device's counters of reads and writes."},
	{Name: "status.diskusage", Params: "*args", ReadOnly: true, OldRun: diskUsage, Doc: "Return the available and total bytes of file systems.\n\nEach argument is a path, or a pattern for a type of file system. Without any, all are reported."},
	{Name: "status.loadavg", Platforms: function.Unix, ReadOnly: true, OldRun: loadAverage, Doc: "Return the load averages over 1, 5 and 15 minutes."},
	{Name: "status.meminfo", Platforms: function.Linux, ReadOnly: true, OldRun: fromProc("meminfo", memInfo), Doc: "Return each figure of /proc/meminfo, with its unit."},
	{Name: "status.netdev", Platforms: function.Linux, ReadOnly: true, OldRun: fromProc("net/dev", netDev), Doc: "Return each network interface's counters."},
	{Name: "status.netstats", Platforms: function.Linux, ReadOnly: true, OldRun: fromProc("net/netstat", netStats), Doc: "Return the kernel's extended TCP and IP counters."},
	{Name: "status.nproc", ReadOnly: true, OldRun: processors, Doc: "Return the number of processors that the agent may use."},
	{Name: "status.pid", Params: "sig:str", ReadOnly: true, OldRun: matchingPIDs, Doc: "Return the ids, one a line, of the processes whose command line matches a regular expression."},
	{Name: "status.procs", ReadOnly: true, OldRun: processes, Doc: "Return the user and the command line of each process, by its id."},
	{Name: "status.time", Params: "format:str='%A, %d. %B %Y %I:%M%p'", ReadOnly: true, OldRun: now, Doc: "Return the local time, in a strftime format."},
	{Name: "status.uptime", ReadOnly: true, OldRun: uptime, Doc: "Return when the machine started, how long ago that is, and how many users are logged in."},
	{Name: "status.version", Platforms: function.Linux, ReadOnly: true, OldRun: kernelVersion, Doc: "Return the kernel's version line."},
	{Name: "status.vmstats", Platforms: function.Linux, ReadOnly: true, OldRun: fromProc("vmstat", vmStats), Doc: "Return the counters of virtual memory."},
	{Name: "status.w", Platforms: function.Linux, ReadOnly: true, OldRun: logins, Doc: "List who is logged in, and what they are running."},
}

func allStatus(c *function.Call) (value.Value, error) {
	all := value.NewDict()
	for _, name := range strings.Fields("cpuinfo cpustats diskstats diskusage loadavg meminfo netdev netstats uptime vmstats w") {
		part, err := c.Invoke("status."+name, nil, nil)
		if err != nil {
			return value.None, fmt.Errorf("status.%s: %w", name, err)
		}
		all.Set(name, part)
	}
	return all, nil
}

func processors(*function.Call) (value.Value, error) { return value.Int(runtime.NumCPU()), nil }

func now(c *function.Call) (value.Value, error) {
	return value.Str(strftime.Format(c.Str("format"), time.Now())), nil
}

func loadAverage(c *function.Call) (value.Value, error) {
	average, err := load.AvgWithContext(c.Ctx)
	if err != nil {
		return value.None, err
	}
	return record.Of("1-min 5-min 15-min", record.Real, average.Load1, average.Load5, average.Load15), nil
}

func uptime(c *function.Call) (value.Value, error) {
	seconds, err := host.UptimeWithContext(c.Ctx)
	if err != nil {
		return value.None, err
	}
	const day = 24 * 3600
	since := time.Now().Add(-time.Duration(seconds) * time.Second).UTC()
	users, _ := host.UsersWithContext(c.Ctx) // a machine without login records has none
	return value.NewDict().Set("seconds", value.Int(seconds)).Set("since_iso", value.Str(since.Format("2006-01-02T15:04:05.000000"))).
		Set("since_t", value.Int(since.Unix())).Set("days", value.Int(seconds/day)).
		Set("time", value.Str(fmt.Sprintf("%d:%d", seconds%day/3600, seconds%3600/60))).Set("users", value.Int(len(users))), nil
}

func diskUsage(c *function.Call) (value.Value, error) {
	var paths, types []string
	for _, arg := range c.Rest {
		if text := value.Text(arg); strings.ContainsAny(text, `/\`) {
			paths = append(paths, text)
		} else {
			types = append(types, text)
		}
	}
	if len(c.Rest) == 0 {
		types = []string{"*"}
	}
	if len(types) > 0 {
		partitions, err := disk.PartitionsWithContext(c.Ctx, true)
		if err != nil {
			return value.None, err
		}
		for _, partition := range partitions {
			if slices.ContainsFunc(types, func(pattern string) bool { return glob.Match(pattern, partition.Fstype) }) {
				paths = append(paths, partition.Mountpoint)
			}
		}
	}
	all := value.NewDict()
	for _, path := range paths {
		if usage, err := disk.UsageWithContext(c.Ctx, path); err == nil {
			all.Set(path, record.Of("available total", record.Count, usage.Free, usage.Total))
		} else if !os.IsNotExist(err) {
			all.Set(path, value.NewDict().Set("available", value.None).Set("total", value.None))
		}
	}
	return all, nil
}

// commandLine shows a process without one, such as a kernel thread, as ps does.
func commandLine(c *function.Call, p *process.Process) string {
	if line, _ := p.CmdlineWithContext(c.Ctx); line != "" {
		return line
	}
	name, _ := p.NameWithContext(c.Ctx)
	return "[" + name + "]"
}

func processes(c *function.Call) (value.Value, error) {
	running, err := process.ProcessesWithContext(c.Ctx)
	all := value.NewDict()
	for _, p := range running {
		user, _ := p.UsernameWithContext(c.Ctx)
		all.Set(strconv.Itoa(int(p.Pid)), record.Of("user cmd", record.Text, user, commandLine(c, p)))
	}
	return all, err
}

func matchingPIDs(c *function.Call) (value.Value, error) {
	pattern, err := pyre.Compile(c.Str("sig"), 0)
	if err != nil {
		return value.None, function.BadArgument("sig is not a regular expression: %v", err)
	}
	running, err := process.ProcessesWithContext(c.Ctx)
	var ids []string
	for _, p := range running {
		if match, err := pattern.Search(commandLine(c, p)); err != nil {
			return value.None, err
		} else if match != nil && int(p.Pid) != os.Getpid() {
			ids = append(ids, strconv.Itoa(int(p.Pid)))
		}
	}
	return value.Str(strings.Join(ids, "\n")), err
}

func logins(c *function.Call) (value.Value, error) {
	output, err := systool.Run(c.Ctx, "w", "-fh")
	sessions := value.NewList()
	for line := range strings.Lines(output) {
		if fields := strings.Fields(line); len(fields) >= 6 {
			sessions.Append(record.Of("user tty login idle jcpu pcpu", record.Text, fields...).Set("what", value.Str(strings.Join(fields[6:], " "))))
		}
	}
	return sessions, err
}
