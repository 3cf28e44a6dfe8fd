package ps

import (
	"strings"

	"github.com/shirou/gopsutil/v4/disk"
	"github.com/shirou/gopsutil/v4/net"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/fileops"
	"github.com/brinemesh/brine/internal/lang/record"
	"github.com/brinemesh/brine/internal/lang/value"
)

func usageAt(c *function.Call, path string) (*value.Dict, error) {
	u, err := disk.UsageWithContext(c.Ctx, path)
	if err != nil {
		return nil, err
	}
	return record.Of("total used free", record.Count, u.Total, u.Used, u.Free).
		Set("percent", tenths(u.UsedPercent)), nil
}

type diskUsageArgs struct {
	Path string `arg:"path" doc:"any path in the file system"`
}

func diskUsage(c *function.Call, a diskUsageArgs) (value.Value, error) { return usageAt(c, a.Path) }

type partitionsArgs struct {
	All bool `arg:"all=False" doc:"include the mounts that have no device, such as /proc"`
}

func (a partitionsArgs) list(c *function.Call, describe func(disk.PartitionStat) *value.Dict) (value.Value, error) {
	found, err := disk.PartitionsWithContext(c.Ctx, a.All)
	if err != nil {
		return nil, err
	}

	list := value.NewList()
	for _, p := range found {
		list.Append(describe(p))
	}
	return list, nil
}

func describePartition(p disk.PartitionStat) *value.Dict {
	return record.Of("device mountpoint fstype opts", record.Text,
		p.Device, p.Mountpoint, p.Fstype, strings.Join(p.Opts, ","))
}

func partitions(c *function.Call, a partitionsArgs) (value.Value, error) {
	return a.list(c, describePartition)
}

func partitionUsage(c *function.Call, a partitionsArgs) (value.Value, error) {
	return a.list(c, func(p disk.PartitionStat) *value.Dict {
		usage, _ := usageAt(c, p.Mountpoint) // one that cannot be read is listed without figures
		return describePartition(p).Update(usage)
	})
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

type networkCountersArgs struct {
	Interface string `arg:"interface=None" doc:"count only this interface, or return False if there is none"`
}

func networkCounters(c *function.Call, a networkCountersArgs) (value.Value, error) {
	const names = "bytes_sent bytes_recv packets_sent packets_recv errin errout dropin dropout"

	links, err := net.IOCountersWithContext(c.Ctx, true)
	if err != nil {
		return nil, err
	}

	byName := map[string][]uint64{}
	for _, l := range links {
		byName[l.Name] = []uint64{
			l.BytesSent, l.BytesRecv, l.PacketsSent, l.PacketsRecv, l.Errin, l.Errout, l.Dropin, l.Dropout,
		}
	}
	return counters(names, a.Interface, byName), nil
}

type diskCountersArgs struct {
	Device string `arg:"device=None" doc:"count only this device, such as sda, or return False if there is none"`
}

func diskCounters(c *function.Call, a diskCountersArgs) (value.Value, error) {
	const names = `read_count write_count read_bytes write_bytes read_time write_time
		read_merged_count write_merged_count busy_time`

	disks, err := disk.IOCountersWithContext(c.Ctx)
	if err != nil {
		return nil, err
	}

	byName := map[string][]uint64{}
	for name, d := range disks {
		// A partition's traffic is in its disk's counters already, so a sum leaves it out.
		if a.Device == "" && fileops.Exists("/sys/class/block/"+name+"/partition") {
			continue
		}
		byName[name] = []uint64{
			d.ReadCount, d.WriteCount, d.ReadBytes, d.WriteBytes, d.ReadTime, d.WriteTime,
			d.MergedReadCount, d.MergedWriteCount, d.IoTime,
		}
	}
	return counters(names, a.Device, byName), nil
}
