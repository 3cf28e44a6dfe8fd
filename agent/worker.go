package agent

import (
	"path/filepath"

	"github.com/brinemesh/brine/agent/internal/executor"
	"github.com/brinemesh/brine/internal/worker"
)

// An agent starts its own program again for each job. Taking that over here, before main, spares a worker the rest of
// the program's start, and lets any program embed an agent without knowing of workers.
func init() { worker.Main() } //nolint:gochecknoinits // see above

// findWorkers must come before the program's file can be replaced.
func (d *service) findWorkers() executor.Workers {
	program, err := worker.FindProgram(filepath.Join(d.settings.DataDir, "program"))
	if err != nil {
		d.log.Warn().Err(err).
			Msg("jobs start from the program's file, so restart the agent as soon as that is replaced")
	}
	return executor.Workers{Program: program, Rules: d.rules}
}
