package cmd

import (
	"bufio"
	"io"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
)

// maxScanned is how much of a script is searched for a restart.
const maxScanned = 64 << 10

// noteCommand tells the job of a command, and whether it may end the agent a moment after the job has returned.
func (r *runner) noteCommand(line value.Value) {
	r.call.Job.RanCommand.Store(true)
	if r.Background || function.MayRestartAgent(value.Text(line)) {
		r.call.Job.MayRestart.Store(true)
	}
}

// noteScript does the same for the text of a script, and returns a reader of all of it.
func (r *runner) noteScript(script io.Reader) io.Reader {
	buffered := bufio.NewReaderSize(script, maxScanned)
	start, _ := buffered.Peek(maxScanned) // a lasting error comes again to whoever reads on
	if function.MayRestartAgent(string(start)) {
		r.call.Job.MayRestart.Store(true)
	}
	return buffered
}
