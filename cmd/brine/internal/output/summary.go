package output

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/brinemesh/brine/internal/lang/value"
)

// A tally counts the states of one run.
type tally struct {
	succeeded, failed, pending, changed, warned int
	// In milliseconds. Of the states that ran in parallel, only the longest counts.
	serial, parallel float64
}

func (t *tally) add(s state) {
	switch {
	case s.succeeded():
		t.succeeded++
	case s.pending():
		t.pending++
	default:
		t.failed++
	}

	if s.changed {
		t.changed++
	}
	if s.warnings() != "" {
		t.warned++
	}

	// A state that never ran has no duration.
	duration, _ := strconv.ParseFloat(strings.TrimSuffix(value.Text(s.At("duration")), " ms"), 64)
	if s.Has("__parallel__") {
		t.parallel = max(t.parallel, duration)
	} else {
		t.serial += duration
	}
}

func (o Options) summary(id string, t tally) []string {
	width := len("Succeeded: ") + len(strconv.Itoa(max(t.succeeded, t.failed, t.pending, t.warned)))
	rule := strings.Repeat("-", width)
	count := func(c colour, name string, n int) string {
		return o.paint(c, fmt.Sprintf("%s: %*d", name, width-len(name+": "), n))
	}
	var notes []string
	if t.pending > 0 {
		notes = append(notes, o.paint(lightYellow, fmt.Sprintf("unchanged=%d", t.pending)))
	}
	if t.changed > 0 {
		notes = append(notes, o.paint(green, fmt.Sprintf("changed=%d", t.changed)))
	}
	succeeded := count(green, "Succeeded", t.succeeded+t.pending)
	if len(notes) > 0 {
		succeeded += " (" + strings.Join(notes, ", ") + ")"
	}
	failedColour := cyan
	if t.failed > 0 {
		failedColour = red
	}
	lines := []string{o.paint(cyan, "\nSummary for "+id+"\n"+rule), succeeded, count(failedColour, "Failed", t.failed)}
	total := t.succeeded + t.failed + t.pending
	if o.StatePercent && total > 0 {
		share := func(c colour, name string, n int) string {
			percent := value.Float(math.RoundToEven(float64(n)/float64(total)*1e4) / 100)
			return o.paint(c, fmt.Sprintf("%s: %*s", name, max(0, width-len(name+": ")), value.Text(percent)))
		}
		lines = append(lines, share(green, "Success %", total-t.failed), share(failedColour, "Failure %", t.failed))
	}
	if t.warned > 0 {
		lines = append(lines, count(lightRed, "Warnings", t.warned))
	}
	lines = append(lines, o.paint(cyan, fmt.Sprintf("%s\nTotal states run: %*d", rule, width-7, total)))
	if o.StateUntimed {
		return lines
	}

	elapsed, unit := t.serial+t.parallel, "ms"
	if elapsed > 999 {
		elapsed, unit = elapsed/1000, "s"
	}
	return append(lines, o.paint(cyan, fmt.Sprintf("Total run time: %*.3f %s", width-5, elapsed, unit)))
}
