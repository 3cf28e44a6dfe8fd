package status

import (
	"os"
	"strings"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/record"
	"github.com/brinemesh/brine/internal/lang/value"
)

// fromProc returns a function that builds its result from each line of a file in /proc.
func fromProc(name string, read func(result *value.Dict, line string)) func(*function.Call) (value.Value, error) {
	return func(*function.Call) (value.Value, error) {
		text, err := os.ReadFile("/proc/" + name)
		result := value.NewDict()
		for line := range strings.Lines(string(text)) {
			if len(strings.Fields(line)) >= 2 {
				read(result, line)
			}
		}
		return result, err
	}
}

func kernelVersion(*function.Call) (value.Value, error) {
	text, err := os.ReadFile("/proc/version")
	return value.Str(strings.TrimSpace(string(text))), err
}

func cpuInfo(result *value.Dict, line string) {
	key, text, _ := strings.Cut(line, ":")
	if key = strings.TrimSpace(key); key == "flags" {
		result.Set(key, value.StrList(strings.Fields(text)))
	} else {
		result.Set(key, value.Str(strings.TrimSpace(text)))
	}
}

func cpuStats(result *value.Dict, line string) {
	fields := strings.Fields(line)
	switch key := fields[0]; key {
	case "cpu":
		result.Set(key, record.Of("user nice system idle iowait irq softirq steal", record.Number, fields[1:]...).Sorted())
	case "intr", "softirq":
		each := value.NewList()
		for _, field := range fields[2:] {
			each.Append(record.Number(field))
		}
		result.Set(key, value.NewDict().Set("total", record.Number(fields[1])).Set(strings.Replace(key, "intr", "irq", 1)+"s", each))
	default:
		result.Set(key, record.Number(fields[1]))
	}
}

func diskStats(result *value.Dict, line string) {
	const columns = `major minor device reads_issued reads_merged sectors_read ms_spent_reading writes_completed
		writes_merged sectors_written ms_spent_writing io_in_progress ms_spent_in_io weighted_ms_spent_in_io`
	device := record.Of(columns, record.Number, strings.Fields(line)...)
	result.Set(value.Text(device.At("device")), device)
}

func memInfo(result *value.Dict, line string) {
	key, text, _ := strings.Cut(line, ":")
	result.Set(key, record.Of("value unit", record.Text, strings.Fields(text)...))
}

func netDev(result *value.Dict, line string) {
	const columns = `rx_bytes rx_packets rx_errs rx_drop rx_fifo rx_frame rx_compressed rx_multicast
		tx_bytes tx_packets tx_errs tx_drop tx_fifo tx_colls tx_carrier tx_compressed`
	if name, counters, ok := strings.Cut(strings.TrimSpace(line), ":"); ok {
		result.Set(name, record.Of(columns, record.Number, strings.Fields(counters)...).Set("iface", value.Str(name)).Sorted())
	}
}

// netStats reads pairs of lines: a group's names, and then its counters.
func netStats(result *value.Dict, line string) {
	group, text, _ := strings.Cut(line, ":")
	if names, seen := result.At(group).(value.Str); seen {
		result.Set(group, record.Of(string(names), record.Number, strings.Fields(text)...))
	} else {
		result.Set(group, value.Str(text))
	}
}

func vmStats(result *value.Dict, line string) {
	fields := strings.Fields(line)
	result.Set(fields[0], record.Number(fields[1]))
}
