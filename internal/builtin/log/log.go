// Package log lets templates write to the log.
package log

import (
	"github.com/rs/zerolog"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
)

var functions = []function.Function{
	writer("debug", zerolog.DebugLevel),
	writer("info", zerolog.InfoLevel),
	writer("warning", zerolog.WarnLevel),
	writer("error", zerolog.ErrorLevel),
	writer("exception", zerolog.ErrorLevel),
	writer("critical", zerolog.FatalLevel),
}

type messageArg struct {
	Message value.Value `arg:"message" doc:"what to log; a value that is not text is printed as Python would"`
}

func writer(name string, level zerolog.Level) function.Function {
	write := func(c *function.Call, a messageArg) (value.Value, error) {
		if line := c.Env.Log.WithLevel(level); line.Enabled() {
			line.Msg(value.Text(a.Message))
		}
		return value.True, nil
	}
	return function.Function{
		Name: "log." + name, Run: function.With(write), ReadOnly: true,
		Doc: "Log a message as " + name + ", and return True.",
	}
}
