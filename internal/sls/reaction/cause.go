package reaction

import (
	"context"
	"os"

	"github.com/brinemesh/brine/internal/daemon"
	"github.com/brinemesh/brine/internal/host/process"
	"github.com/brinemesh/brine/internal/protocol/jobs"
)

type causeKey struct{}

// Within marks the context of a job, if it is a reaction's, so that the events
// that it and its commands send can name it. That is how a loop is found.
func Within(ctx context.Context, job *jobs.Job) context.Context {
	if job.User != User {
		return ctx
	}
	return process.WithVariable(context.WithValue(ctx, causeKey{}, job), daemon.CauseVariable, string(job.ID))
}

// JobOf returns the reaction's job in which ctx runs, or nil.
func JobOf(ctx context.Context) *jobs.Job {
	job, _ := ctx.Value(causeKey{}).(*jobs.Job)
	return job
}

// Cause returns the reaction's job in which ctx or this process runs, or an empty id.
func Cause(ctx context.Context) jobs.ID {
	if job := JobOf(ctx); job != nil {
		return job.ID
	}
	return jobs.ID(os.Getenv(daemon.CauseVariable))
}
