package reaction

import (
	"context"
	"os"

	"github.com/brinemesh/brine/internal/daemon"
	"github.com/brinemesh/brine/internal/process"
	"github.com/brinemesh/brine/jobs"
)

type causeKey struct{}

// Within marks the context of a job, if it is a reaction's, so that the events
// that it and its commands send can name it. That is how a loop is found.
func Within(ctx context.Context, job *jobs.Job) context.Context {
	if job.User != User {
		return ctx
	}
	return process.WithVariable(context.WithValue(ctx, causeKey{}, job.ID), daemon.CauseVariable, string(job.ID))
}

// Cause returns the reaction's job in which ctx or this process runs, or an empty id.
func Cause(ctx context.Context) jobs.ID {
	if id, ok := ctx.Value(causeKey{}).(jobs.ID); ok {
		return id
	}
	return jobs.ID(os.Getenv(daemon.CauseVariable))
}
