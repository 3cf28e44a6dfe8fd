package status

import (
	"os"
	"strings"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/record"
	"github.com/brinemesh/brine/internal/lang/value"
)

// fromProc declares a function that builds its result from each line of a file in /proc. read gets only the lines
// that have at least two words.
func fromProc(name, file string, read func(result *value.Dict, line string), doc string) function.Function {
	run := func(*function.Call) (value.Value, error) {
		text, err := os.ReadFile("/proc/" + file)
		if err != nil {
			return nil, err
		}

		result := value.NewDict()
		for line := range strings.Lines(string(text)) {
			if len(strings.Fields(line)) >= 2 {
				read(result, line)
			}
		}
		return result, nil
	}
	return function.Function{Name: name, Run: function.Plain(run), Platforms: function.Linux, ReadOnly: true, Doc: doc}
}

func kernelVersion(*function.Call) (value.Value, error) {
	text, err := os.ReadFile("/proc/version")
	return value.Str(strings.TrimSpace(string(text))), err
}

func cpuInfo(result *value.Dict, line string) {
	key, text, _ := strings.Cut(line, ":")
	key = strings.TrimSpace(key)

	if key == "flags" {
		result.Set(key, value.StrList(strings.Fields(text)))
	} else {
		result.Set(key, value.Str(strings.TrimSpace(text)))
	}
}

func cpuStats(result *value.Dict, line string) {
	fields := strings.Fields(line)
	key, numbers := fields[0], fields[1:]

	switch key {
	case "cpu":
		result.Set(key, record.Of("user nice system idle iowait irq softirq steal", record.Number, numbers...).Sorted())
	case "intr":
		result.Set(key, interrupts("irqs", numbers))
	case "softirq":
		result.Set(key, interrupts("softirqs", numbers))
	default:
		result.Set(key, record.Number(numbers[0]))
	}
}

// interrupts reads a total, and then a count for each source.
func interrupts(listName string, numbers []string) *value.Dict {
	counts := value.NewList()
	for _, number := range numbers[1:] {
		counts.Append(record.Number(number))
	}
	return value.NewDict().Set("total", record.Number(numbers[0])).Set(listName, counts)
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

	name, counters, ok := strings.Cut(strings.TrimSpace(line), ":")
	if !ok {
		return // a heading
	}

	device := record.Of(columns, record.Number, strings.Fields(counters)...)
	result.Set(name, device.Set("iface", value.Str(name)).Sorted())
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
