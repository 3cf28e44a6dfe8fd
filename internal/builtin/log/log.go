// Package log lets templates write to the log.
package log

import (
	"github.com/rs/zerolog"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
)

var functions = []function.Function{
	writer("debug", zerolog.DebugLevel), writer("info", zerolog.InfoLevel), writer("warning", zerolog.WarnLevel),
	writer("error", zerolog.ErrorLevel), writer("exception", zerolog.ErrorLevel), writer("critical", zerolog.FatalLevel),
}

func writer(name string, level zerolog.Level) function.Function {
	return function.Function{Name: "log." + name, Params: "message", ReadOnly: true, Doc: "Log a message as " + name + ", and return True.",
		OldRun: func(c *function.Call) (value.Value, error) {
			if line := c.Env.Log.WithLevel(level); line.Enabled() {
				line.Msg(value.Text(c.Value("message")))
			}
			return value.True, nil
		}}
}
