// Package disk reports how full file systems are, and what block devices hold.
package disk

import (
	"fmt"
	"runtime"
	"strconv"
	"strings"

	"github.com/shirou/gopsutil/v4/disk"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/linefile"
	"github.com/brinemesh/brine/internal/host/systool"
	"github.com/brinemesh/brine/internal/lang/record"
	"github.com/brinemesh/brine/internal/lang/value"
)

var functions = []function.Function{
	{Name: "disk.blkid", Params: "device:str=None, token:str=None", Platforms: function.Linux, ReadOnly: true, OldRun: blkid,
		Doc: "Return the UUID, label and type of each block device, of one, or of those with a token such as TYPE=ext4."},
	{Name: "disk.fstype", Params: "device:str", Platforms: function.Linux, ReadOnly: true, OldRun: fsType, Doc: "Return the type of the file system on a device, or nothing."},
	{Name: "disk.inodeusage", Params: "args:str=None", Platforms: function.Unix, ReadOnly: true, OldRun: inodeUsage, Doc: "Return the used and free inodes of each file system.\n\nargs=a includes those without blocks."},
	{Name: "disk.percent", Params: "args:str=None", ReadOnly: true, OldRun: percent, Doc: "Return how full each file system is, or the one at a mount point."},
	{Name: "disk.usage", Params: "args:str=None", ReadOnly: true, OldRun: usage, Doc: "Return the size and use of each file system, in KiB.\n\nargs=a includes those without blocks."},
}

// each describes the file systems that df lists, by mount point.
func each(c *function.Call, flags string, describe func(device string, u *disk.UsageStat) value.Value) (*value.Dict, error) {
	if strings.Trim(flags, "akPv") != "" {
		return nil, function.BadArgument("of df's flags, brine implements only a, k, P and v in args")
	}
	partitions, err := disk.PartitionsWithContext(c.Ctx, true)
	if len(partitions) == 0 {
		return nil, err
	}
	all := value.NewDict()
	for _, partition := range partitions {
		if partition.Fstype == "autofs" { // a look would mount it
			continue
		}
		if u, err := disk.UsageWithContext(c.Ctx, partition.Mountpoint); err == nil && (u.Total > 0 || strings.Contains(flags, "a")) {
			all.Set(u.Path+driveRoot(), describe(partition.Device, u))
		}
	}
	return all, nil
}

func driveRoot() string {
	if runtime.GOOS == "windows" {
		return `\`
	}
	return ""
}

func digits(n uint64) string { return strconv.FormatUint(n, 10) }

// fullness rounds up, as df does.
func fullness(used, free uint64) string {
	if used+free == 0 {
		return "-"
	}
	return fmt.Sprintf("%d%%", (100*used+used+free-1)/(used+free))
}

func usage(c *function.Call) (value.Value, error) {
	return each(c, c.Str("args"), func(device string, u *disk.UsageStat) value.Value {
		return record.Of("filesystem 1K-blocks used available capacity", record.Text,
			device, digits(u.Total>>10), digits(u.Used>>10), digits(u.Free>>10), fullness(u.Used, u.Free))
	})
}

func inodeUsage(c *function.Call) (value.Value, error) {
	return each(c, c.Str("args"), func(device string, u *disk.UsageStat) value.Value {
		return record.Of("inodes used free use filesystem", record.Text,
			digits(u.InodesTotal), digits(u.InodesUsed), digits(u.InodesFree), fullness(u.InodesUsed, u.InodesFree), device)
	})
}

func percent(c *function.Call) (value.Value, error) {
	all, err := each(c, "", func(_ string, u *disk.UsageStat) value.Value { return value.Str(fullness(u.Used, u.Free)) })
	if !c.Has("args") {
		return all, err
	}
	if one, ok := all.Get(c.Str("args")); ok {
		return one, err
	}
	return value.NewDict(), err
}

// nothingFound is blkid's exit status when no device fits.
const nothingFound = 2

func blkid(c *function.Call) (value.Value, error) {
	args := []string{"blkid", "-o", "export"}
	if c.Has("device") {
		args = append(args, "--", c.Str("device"))
	} else if c.Has("token") {
		args = append(args, "-t", c.Str("token"))
	}
	output, err := systool.Run(c.Ctx, args...)
	if systool.Exited(err, nothingFound) {
		err = nil
	}
	all, tags := value.NewDict(), value.NewDict()
	unescape := strings.NewReplacer(`\\`, `\`, `\`, "")
	for _, line := range linefile.SplitLines(output) {
		if key, text, ok := strings.Cut(unescape.Replace(line), "="); key == "DEVNAME" {
			tags = value.NewDict()
			all.Set(text, tags)
		} else if ok {
			tags.Set(key, value.Str(text))
		}
	}
	return all, err
}

func fsType(c *function.Call) (value.Value, error) {
	output, err := systool.Run(c.Ctx, "blkid", "-o", "value", "-s", "TYPE", "--", c.Str("device"))
	if systool.Exited(err, nothingFound) {
		err = nil
	}
	return value.Str(output), err
}
