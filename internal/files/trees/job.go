package trees

import (
	"context"

	"github.com/brinemesh/brine/internal/protocol/jobs"
)

type jobKey struct{}

// WithJob returns a context under which a controller reads the trees of a job's version.
func WithJob(ctx context.Context, job *jobs.Job) context.Context {
	return context.WithValue(ctx, jobKey{}, job)
}

// JobOf returns the job that WithJob was given, or nil.
func JobOf(ctx context.Context) *jobs.Job {
	job, _ := ctx.Value(jobKey{}).(*jobs.Job)
	return job
}
