// Package launch turns a scheduled job into a request for the bus.
// It is apart from package schedule so that modules can use that without the bus.
package launch

import (
	"errors"
	"time"

	"github.com/rs/zerolog"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/protocol/jobs"
	"github.com/brinemesh/brine/internal/schedule"
)

// Request returns one run of a job, without a target.
func Request(job *schedule.Job, fun string, now time.Time) (jobs.Request, error) {
	request := jobs.Request{Schedule: job.Name, User: "root", Returners: job.Returners, ReturnConfig: job.ReturnConfig}

	call := jobs.Call{Function: fun}
	var argumentsErr, metadataErr, returnErr error
	call.Args, call.Kwargs, argumentsErr = function.EncodeArguments[jobs.Value](job.Args, job.Kwargs)
	request.Calls = []jobs.Call{call}

	if job.Metadata != nil {
		// These are Salt's stamps. The last ends in the month, and not the minute, as Salt's does.
		stamped := job.Metadata.Copy().
			Set("_TOS", value.Str(now.Format("-0700"))).
			Set("_TS", value.Str(now.Format(time.ANSIC))).
			Set("_TT", value.Str(now.UTC().Format("2006 January 02 Mon 15 01")))
		request.Metadata, metadataErr = value.EncodeCBOR(stamped)
	}

	if job.ReturnKwargs.Len() > 0 {
		request.ReturnKwargs, returnErr = value.EncodeCBOR(job.ReturnKwargs)
	}
	return request, errors.Join(argumentsErr, metadataErr, returnErr, request.Check())
}

// LogSkip notes why a run that was due did not start.
func LogSkip(log zerolog.Logger, job *schedule.Job, verdict schedule.Verdict) {
	switch verdict.Skipped {
	case "":
	case schedule.Missed:
		log.Warn().Str("schedule", job.Name).Stringer("grace", schedule.Grace).
			Msg("a scheduled job missed its time, and waits for its next")
	case schedule.MaxRunning:
		log.Info().Str("schedule", job.Name).Int("maxrunning", job.MaxRunning).
			Msg("a scheduled job is skipped: it has reached maxrunning")
	default:
		log.Debug().Str("schedule", job.Name).Str("reason", verdict.Skipped).Msg("a scheduled job is skipped")
	}
}
