package cmd

import (
	"strings"

	"github.com/rs/zerolog"

	"github.com/brinemesh/brine/internal/daemon/logging"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/process"
	"github.com/brinemesh/brine/internal/lang/value"
)

// outputLevel returns the level at which a command's output is logged.
func outputLevel(c *function.Call) zerolog.Level {
	if !c.Has("output_loglevel") {
		return zerolog.DebugLevel
	}

	level, err := logging.ParseLevel(value.Text(c.Value("output_loglevel")))
	if err != nil {
		// It may be a misspelt "quiet".
		c.Warn("The output_loglevel is not a log level, so nothing was logged.")
		return zerolog.Disabled
	}
	return level
}

// logStart names only the program, since its arguments may hold a password.
func (o *Options) logStart(c *function.Call, command process.Command) {
	if o.outputLevel == zerolog.Disabled {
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

	event := c.Env.Terminal.Info().Str("program", program).Str("cwd", command.Dir)
	if runas := c.Str("runas"); runas != "" {
		event.Str("runas", runas)
	}
	event.Msg("running a command")
}

func (o *Options) logEnd(c *function.Call, status int, stdout, stderr string) {
	event := c.Env.Terminal.WithLevel(o.outputLevel).Int("status", status)
	if stdout != "" {
		event.Str("stdout", stdout)
	}
	if stderr != "" {
		event.Str("stderr", stderr)
	}
	event.Msg("command ended")
}
