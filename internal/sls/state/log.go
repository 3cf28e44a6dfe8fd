package state

import (
	"time"

	"github.com/rs/zerolog"

	"github.com/brinemesh/brine/internal/host/secret"
	"github.com/brinemesh/brine/internal/lang/value"
)

// logEvent names the state in a log record. Its other arguments, its comment
// and its changes are never logged, since any of them may hold a secret.
func (x *execution) logEvent(level zerolog.Level) *zerolog.Event {
	event := x.caller.Env.Terminal.WithLevel(level)
	if !event.Enabled() {
		return event
	}

	event.Str("function", x.function).Str("sls", text(x.low, "__sls__"))
	// The name of a cmd state is its command, and so may its id be.
	if text(x.low, "output_loglevel") != "quiet" {
		event.Str("id", secret.WithoutLogins(text(x.low, "__id__")))
		event.Str("name", secret.WithoutLogins(text(x.low, "name")))
	}
	return event
}

func (x *execution) logEnd(report Report, began time.Time) {
	x.logEvent(zerolog.InfoLevel).Str("result", value.Text(report.Result.Value())).
		Bool("changed", report.Changes.Len() > 0).Stringer("took", time.Since(began).Round(time.Microsecond)).
		Msg("state ended")
}
