package cmd

import (
	"strings"

	"github.com/rs/zerolog"

	"github.com/brinemesh/brine/internal/daemon/logging"
	"github.com/brinemesh/brine/internal/host/process"
	"github.com/brinemesh/brine/internal/lang/value"
)

// logLevel returns the level at which a command's output is logged.
func (r *runner) logLevel() zerolog.Level {
	if value.IsNone(r.OutputLoglevel) {
		return zerolog.DebugLevel
	}

	level, err := logging.ParseLevel(value.Text(r.OutputLoglevel))
	if err != nil {
		// It may be a misspelt "quiet".
		r.call.Warn("The output_loglevel is not a log level, so nothing was logged.")
		return zerolog.Disabled
	}
	return level
}

// logStart names only the program, since its arguments may hold a password.
func (r *runner) logStart(command process.Command) {
	if r.outputLevel == zerolog.Disabled {
		return
	}

	program := command.Script
	if len(command.Args) > 0 {
		program = command.Args[0]
	}
	program = strings.TrimSpace(program)
	// The cut at = drops the value of a variable that is set for the command.
	if end := strings.IndexAny(program, " \t\r\n=;<>|&"); end >= 0 {
		program = program[:end]
	}

	event := r.call.Env.Terminal.Info().Str("program", program).Str("cwd", command.Dir)
	if r.Runas != "" {
		event.Str("runas", r.Runas)
	}
	event.Msg("running a command")
}

func (r *runner) logEnd(status int, stdout, stderr string) {
	event := r.call.Env.Terminal.WithLevel(r.outputLevel).Int("status", status)
	if stdout != "" {
		event.Str("stdout", stdout)
	}
	if stderr != "" {
		event.Str("stderr", stderr)
	}
	event.Msg("command ended")
}
