package agent

import (
	"path/filepath"

	"github.com/rs/zerolog"

	"github.com/brinemesh/brine/internal/worker"
)

// An agent starts its own program again for each job. Taking that over here, before main, spares a worker the rest of
// the program's start, and lets any program embed an agent without knowing of workers.
func init() { worker.Main() } //nolint:gochecknoinits // see above

// findProgram returns what workers start from. It must come before the program's file can be replaced.
func findProgram(dataDir string, log zerolog.Logger) *worker.Program {
	program, err := worker.FindProgram(filepath.Join(dataDir, "program"))
	if err != nil {
		log.Warn().Err(err).Msg("jobs start from the program's file, so restart the agent as soon as that is replaced")
	}
	return program
}
