// Package disk reports how full file systems are, and what block devices hold.
package disk

import (
	"fmt"
	"runtime"
	"strconv"
	"strings"

	"github.com/shirou/gopsutil/v4/disk"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/record"
	"github.com/brinemesh/brine/internal/lang/value"
)

var functions = []function.Function{
	{
		Name: "disk.blkid", Run: function.With(blkid), Platforms: function.Linux, ReadOnly: true,
		Doc: "Return the UUID, label and type of each block device.",
	},
	{
		Name: "disk.fstype", Run: function.With(fsType), Platforms: function.Linux, ReadOnly: true,
		Doc: "Return the type of the file system on a device, or nothing.",
	},
	{
		Name: "disk.inodeusage", Run: function.With(inodeUsage), Platforms: function.Unix, ReadOnly: true,
		Doc: "Return the used and free inodes of each file system.",
	},
	{Name: "disk.percent", Run: function.With(percent), ReadOnly: true, Doc: "Return how full each file system is."},
	{
		Name: "disk.usage", Run: function.With(usage), ReadOnly: true,
		Doc: "Return the size and use of each file system, in KiB.",
	},
}

type flagsArg struct {
	Flags string `arg:"args=None" doc:"flags of df: a includes the file systems without blocks, and k, P and v change nothing"`
}

// describeAll describes the file systems that df lists, by mount point.
func describeAll(
	c *function.Call, flags string, describe func(device string, u *disk.UsageStat) value.Value,
) (*value.Dict, error) {
	if strings.Trim(flags, "akPv") != "" {
		return nil, function.BadArgument("of df's flags, brine implements only a, k, P and v in args")
	}

	// On Windows an error may come with the drives that could be read.
	partitions, err := disk.PartitionsWithContext(c.Ctx, true)
	if len(partitions) == 0 {
		return value.NewDict(), err
	}

	all := value.NewDict()
	for _, partition := range partitions {
		if partition.Fstype == "autofs" { // a look would mount it
			continue
		}

		u, err := disk.UsageWithContext(c.Ctx, partition.Mountpoint)
		if err == nil && (u.Total > 0 || strings.Contains(flags, "a")) {
			all.Set(u.Path+driveRoot(), describe(partition.Device, u))
		}
	}
	return all, nil
}

// driveRoot returns what follows the name of a drive, as in C:\.
func driveRoot() string {
	if runtime.GOOS == "windows" {
		return `\`
	}
	return ""
}

func digits(n uint64) string { return strconv.FormatUint(n, 10) }

func kibibytes(bytes uint64) string { return digits(bytes / 1024) }

// fullness rounds up, as df does.
func fullness(used, free uint64) string {
	total := used + free
	if total == 0 {
		return "-"
	}
	return fmt.Sprintf("%d%%", (100*used+total-1)/total)
}

func usage(c *function.Call, a flagsArg) (value.Value, error) {
	return describeAll(c, a.Flags, func(device string, u *disk.UsageStat) value.Value {
		return record.Of("filesystem 1K-blocks used available capacity", record.Text,
			device, kibibytes(u.Total), kibibytes(u.Used), kibibytes(u.Free), fullness(u.Used, u.Free))
	})
}

func inodeUsage(c *function.Call, a flagsArg) (value.Value, error) {
	return describeAll(c, a.Flags, func(device string, u *disk.UsageStat) value.Value {
		return record.Of("inodes used free use filesystem", record.Text,
			digits(u.InodesTotal), digits(u.InodesUsed), digits(u.InodesFree),
			fullness(u.InodesUsed, u.InodesFree), device)
	})
}

type percentArgs struct {
	MountPoint function.Opt[string] `arg:"args=None" doc:"a mount point, to return only its figure, or {} if it is none"`
}

func percent(c *function.Call, a percentArgs) (value.Value, error) {
	all, err := describeAll(c, "", func(_ string, u *disk.UsageStat) value.Value {
		return value.Str(fullness(u.Used, u.Free))
	})
	if err != nil || !a.MountPoint.Set {
		return all, err
	}

	if one, ok := all.Get(a.MountPoint.Value); ok {
		return one, nil
	}
	return value.NewDict(), nil
}
