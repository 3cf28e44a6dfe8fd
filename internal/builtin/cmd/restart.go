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
func (o *Options) noteCommand(c *function.Call, line value.Value) {
	if c.Job == nil {
		return
	}

	c.Job.RanCommand.Store(true)
	if o.Background || function.MayRestartAgent(value.Text(line)) {
		c.Job.MayRestart.Store(true)
	}
}

// noteScript does the same for the text of a script, and returns a reader of all of it.
func noteScript(c *function.Call, script io.Reader) io.Reader {
	buffered := bufio.NewReaderSize(script, maxScanned)
	start, _ := buffered.Peek(maxScanned) // a lasting error comes again to whoever reads on
	if c.Job != nil && function.MayRestartAgent(string(start)) {
		c.Job.MayRestart.Store(true)
	}
	return buffered
}
