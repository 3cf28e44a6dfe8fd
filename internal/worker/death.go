package worker

import (
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"syscall"

	"github.com/brinemesh/brine/internal/host/secret"
)

// Of what a worker prints, the first lines say why it died. A stack follows them.
const (
	maxQuotedBytes = 4096
	maxQuotedLines = 8
)

// firstOutput is the beginning of a worker's standard error.
type firstOutput struct {
	// read is closed once text is valid.
	read chan struct{}
	text []byte
}

func keepFirst(pipe io.ReadCloser) *firstOutput {
	output := &firstOutput{read: make(chan struct{})}
	go func() {
		defer pipe.Close()

		output.text, _ = io.ReadAll(io.LimitReader(pipe, maxQuotedBytes)) // what came before an error will do
		close(output.read)
		_, _ = io.Copy(io.Discard, pipe)
	}()
	return output
}

func (o *firstOutput) lines() string {
	if !await(o.read) {
		return ""
	}

	var lines []string
	for line := range strings.Lines(strings.ToValidUTF8(secret.Text(string(o.text)), "?")) {
		if line = strings.TrimRight(line, "\r\n"); line != "" && len(lines) < maxQuotedLines {
			lines = append(lines, line)
		}
	}
	return strings.Join(lines, "\n")
}

// whyDead explains the end of a worker's output.
func (w *Worker) whyDead() error {
	const opening = "the job's process ended without a result"
	if w.link.broken != nil {
		return fmt.Errorf("%s: %w", opening, w.link.broken)
	}

	how := "it closed its output"
	if await(w.child.Exited()) {
		how = describeExit(w.child.ExitCode(), oomKills() > w.oomKills)
	}
	if printed := w.stderr.lines(); printed != "" {
		return fmt.Errorf("%s (%s): %s", opening, how, printed)
	}
	return fmt.Errorf("%s: %s", opening, how)
}

// describeExit takes a process.Result's ExitCode.
func describeExit(code int, memoryRanOut bool) string {
	signal := syscall.Signal(-code)
	switch {
	case code >= 0:
		return fmt.Sprintf("it exited with status %d", code)
	case signal == syscall.SIGKILL && memoryRanOut:
		return "it ran out of memory, and the kernel killed it"
	}
	return fmt.Sprintf("it got signal %d (%s)", int(signal), signal)
}

// oomKills returns how many processes Linux has killed for lack of memory. Elsewhere it is zero.
func oomKills() int {
	counters, _ := os.ReadFile("/proc/vmstat")
	_, rest, _ := strings.Cut(string(counters), "\noom_kill ")
	number, _, _ := strings.Cut(rest, "\n")
	count, _ := strconv.Atoi(number)
	return count
}
