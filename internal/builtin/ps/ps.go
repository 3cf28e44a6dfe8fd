// Package ps finds and signals processes, and reports the use of a machine's resources.
package ps

import (
	"github.com/brinemesh/brine/internal/function"
)

var functions = []function.Function{
	{Name: "ps.boot_time", Params: "time_format:str=None", ReadOnly: true, OldRun: bootTime, Doc: "Return when the machine started, in seconds since 1970 or in a strftime format."},
	{Name: "ps.cpu_percent", Params: "interval:float=0.1, per_cpu:bool=False", ReadOnly: true, OldRun: cpuPercent, Doc: "Measure how busy the processors are over an interval."},
	{Name: "ps.cpu_times", Params: "per_cpu:bool=False", ReadOnly: true, OldRun: cpuTimes, Doc: "Return the seconds that the processors have spent in each mode."},
	{Name: "ps.disk_io_counters", Params: "device:str=None", ReadOnly: true, OldRun: diskCounters, Doc: "Return the reads and writes of all disks, or of one."},
	{Name: "ps.disk_partition_usage", Params: "all:bool=False", ReadOnly: true, OldRun: partitions(true), Doc: "List the mounted devices with their use in bytes."},
	{Name: "ps.disk_partitions", Params: "all:bool=False", ReadOnly: true, OldRun: partitions(false), Doc: "List the mounted devices, or with all=True every mount."},
	{Name: "ps.disk_usage", Params: "path:str", ReadOnly: true, OldRun: diskUsage, Doc: "Return the use, in bytes, of the file system that holds a path."},
	{Name: "ps.get_pid_list", ReadOnly: true, OldRun: pidList, Doc: "List the ids of all processes."},
	{Name: "ps.get_users", Platforms: function.Unix, ReadOnly: true, OldRun: users, Doc: "List the users who are logged in."},
	{Name: "ps.kill_pid", Params: "pid:int, signal:int=15", OldRun: killPID, Doc: "Send a signal to a process, and return whether it existed.\n\nOn Windows any signal ends the process."},
	{Name: "ps.network_io_counters", Params: "interface:str=None", ReadOnly: true, OldRun: networkCounters, Doc: "Return the traffic of all network interfaces, or of one."},
	{Name: "ps.num_cpus", ReadOnly: true, OldRun: cpuCount, Doc: "Return the number of logical processors."},
	{Name: "ps.pgrep", Params: "pattern:str, user:str=None, full:bool=False, pattern_is_regex:bool=False", ReadOnly: true, OldRun: pgrep,
		Doc: "List the ids of the processes whose name, or with full=True whose command line, holds a pattern."},
	{Name: "ps.pkill", Params: "pattern:str, user:str=None, signal:int=15, full:bool=False", OldRun: pkill, Doc: "Send a signal to the processes that ps.pgrep finds, except the one that runs the job."},
	{Name: "ps.proc_info", Params: "pid:int, attrs:list=None", ReadOnly: true, OldRun: procInfo, Doc: "Describe a process, or only the attributes named."},
	{Name: "ps.psaux", Params: "name:str", Platforms: function.Unix, ReadOnly: true, OldRun: psaux, Doc: "Return the lines of ps aux that match a regular expression."},
	{Name: "ps.status", Params: "status:str", Platforms: function.Unix, ReadOnly: true, OldRun: withStatus, Doc: "List the processes with a status, such as running, sleeping or zombie."},
	{Name: "ps.swap_memory", ReadOnly: true, OldRun: swapMemory, Doc: "Return the use of swap, in bytes."},
	{Name: "ps.top", Params: "num_processes:int=5, interval:float=3", ReadOnly: true, OldRun: top, Doc: "Describe the processes that use the most processor time over an interval."},
	{Name: "ps.total_physical_memory", ReadOnly: true, OldRun: totalMemory, Doc: "Return the bytes of memory."},
	{Name: "ps.virtual_memory", ReadOnly: true, OldRun: virtualMemory, Doc: "Return the use of memory, in bytes."},
}
