// Package launch turns a scheduled job into a request. It stands apart so that modules can use schedule without the bus.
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
		// Salt's stamps, of which the last does end in the month.
		request.Metadata, metadataErr = value.EncodeCBOR(job.Metadata.Copy().Set("_TOS", value.Str(now.Format("-0700"))).
			Set("_TS", value.Str(now.Format(time.ANSIC))).Set("_TT", value.Str(now.UTC().Format("2006 January 02 Mon 15 01"))))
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
		log.Warn().Msgf("scheduled job %s missed its time by over %v, and waits for its next", job.Name, schedule.Grace)
	case schedule.MaxRunning:
		log.Info().Msgf("scheduled job %s is skipped: maxrunning is %d", job.Name, job.MaxRunning)
	default:
		log.Debug().Msgf("scheduled job %s is skipped: %s", job.Name, verdict.Skipped)
	}
}
