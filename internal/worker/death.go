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
		line = strings.TrimRight(line, "\r\n")
		if line != "" && len(lines) < maxQuotedLines {
			lines = append(lines, line)
		}
	}
	return strings.Join(lines, "\n")
}

// DeathError reports a worker that ended in the middle of a request.
type DeathError struct {
	// How completes "the process ended: ".
	How string
	// Printed is the beginning of its standard error. A panic's message may quote an argument, so do not log it.
	Printed string
}

func (e *DeathError) Error() string {
	const opening = "the job's process ended without a result"
	if e.Printed == "" {
		return fmt.Sprintf("%s: %s", opening, e.How)
	}
	return fmt.Sprintf("%s (%s): %s", opening, e.How, e.Printed)
}

// whyDead explains the end of a worker's output.
func (w *Worker) whyDead() *DeathError {
	if w.link.broken != nil {
		return &DeathError{How: w.link.broken.Error()}
	}

	death := &DeathError{How: "it closed its output", Printed: w.stderr.lines()}
	switch {
	case saysOutOfMemory(death.Printed):
		death.How = "it ran out of memory"
	case await(w.child.Exited()):
		death.How = describeExit(w.child.ExitCode(), oomKills() > w.oomKills)
	}
	return death
}

// saysOutOfMemory recognises the last words of Go's runtime when the system refuses it memory.
func saysOutOfMemory(printed string) bool {
	_, fatal, _ := strings.Cut(printed, "fatal error: ")
	return strings.Contains(fatal, "out of memory") || strings.Contains(fatal, "cannot allocate memory")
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
