package function

import (
	"context"

	"github.com/brinemesh/brine/internal/schedule"
)

// Schedule is an agent's schedule, which its daemon and `brine call` share.
type Schedule interface {
	// Book returns a book of the caller's own. Do not change its entries.
	Book(ctx context.Context) (*schedule.Book, error)
	// Edit stores what edit makes of the book, unless that fails. Edits take turns across processes.
	Edit(ctx context.Context, edit func(*schedule.Book) error) error
	// Mark returns the daemon's plan for a job, or the one that it would make if it ran.
	Mark(ctx context.Context, job *schedule.Job) (schedule.Mark, error)
	// RunNow asks the daemon to run a job. It fails if no daemon is running.
	RunNow(ctx context.Context, name string) error
	// Reload asks the daemon to read the schedule in its settings and its pillar again.
	Reload(ctx context.Context) error
}
