// Package ps finds and signals processes, and reports the use of a machine's resources.
package ps

import "github.com/brinemesh/brine/internal/function"

var functions = []function.Function{
	// The machine.
	{Name: "ps.boot_time", Run: function.With(bootTime), ReadOnly: true, Doc: "Return when the machine started."},
	{
		Name: "ps.get_users", Run: function.Plain(users), Platforms: function.Unix, ReadOnly: true,
		Doc: "List the users who are logged in.",
	},
	{
		Name: "ps.num_cpus", Run: function.Plain(cpuCount), ReadOnly: true,
		Doc: "Return the number of logical processors.",
	},
	{
		Name: "ps.cpu_percent", Run: function.With(cpuPercent), ReadOnly: true,
		Doc: "Measure how busy the processors are over an interval.",
	},
	{
		Name: "ps.cpu_times", Run: function.With(cpuTimes), ReadOnly: true,
		Doc: "Return the seconds that the processors have spent in each mode.",
	},
	{
		Name: "ps.total_physical_memory", Run: function.Plain(totalMemory), ReadOnly: true,
		Doc: "Return the bytes of memory.",
	},
	{
		Name: "ps.virtual_memory", Run: function.Plain(virtualMemory), ReadOnly: true,
		Doc: "Return the use of memory, in bytes.",
	},
	{Name: "ps.swap_memory", Run: function.Plain(swapMemory), ReadOnly: true, Doc: "Return the use of swap, in bytes."},

	// Its disks and network interfaces.
	{Name: "ps.disk_partitions", Run: function.With(partitions), ReadOnly: true, Doc: "List the mounted devices."},
	{
		Name: "ps.disk_partition_usage", Run: function.With(partitionUsage), ReadOnly: true,
		Doc: "List the mounted devices with their use in bytes.",
	},
	{
		Name: "ps.disk_usage", Run: function.With(diskUsage), ReadOnly: true,
		Doc: "Return the use, in bytes, of the file system that holds a path.",
	},
	{
		Name: "ps.disk_io_counters", Run: function.With(diskCounters), ReadOnly: true,
		Doc: "Return the reads and writes of all disks, or of one.",
	},
	{
		Name: "ps.network_io_counters", Run: function.With(networkCounters), ReadOnly: true,
		Doc: "Return the traffic of all network interfaces, or of one.",
	},

	// Its processes.
	{Name: "ps.get_pid_list", Run: function.Plain(pidList), ReadOnly: true, Doc: "List the ids of all processes."},
	{
		Name: "ps.pgrep", Run: function.With(pgrep), ReadOnly: true,
		Doc: "List the ids of the processes whose name holds a pattern, or return None.",
	},
	{Name: "ps.proc_info", Run: function.With(procInfo), ReadOnly: true, Doc: "Describe a process."},
	{
		Name: "ps.psaux", Run: function.With(psaux), Platforms: function.Unix, ReadOnly: true,
		Doc: "Return the lines of ps aux that match a regular expression.",
	},
	{
		Name: "ps.status", Run: function.With(withStatus), Platforms: function.Unix, ReadOnly: true,
		Doc: "List the processes with a status.",
	},
	{
		Name: "ps.top", Run: function.With(top), ReadOnly: true,
		Doc: "Describe the processes that use the most processor time over an interval.",
	},
	{
		Name: "ps.kill_pid", Run: function.With(killPID),
		Doc: "Send a signal to a process, and return whether it existed.",
	},
	{
		Name: "ps.pkill", Run: function.With(pkill),
		Doc: "Send a signal to the processes that ps.pgrep finds, except the job's own and its agent.",
	},
}
