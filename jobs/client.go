// Package jobs is the Go client of a brine mesh. It submits, watches, lists and cancels jobs, and follows events.
//
// A program connects with [Connect], starts a job with [Client.Submit] and reads what the agents answer with
// [Client.Watch]. A job is stored before Submit returns, and goes on whether or not anyone watches it.
//
// Test an error for [ErrNoTargets], [ErrNotFound] and [UnsureError]. For any other, [bus.CodeOf] says whether it is
// worth another try.
package jobs

import (
	"context"
	"iter"

	"github.com/brinemesh/brine/bus"
	wire "github.com/brinemesh/brine/internal/protocol/jobs"
	"github.com/brinemesh/brine/targeting"
)

// Client runs jobs on a mesh and reads its history. It moves to another controller when one fails, and is safe for
// concurrent use.
type Client struct{ inner *wire.Client }

// Connect opens a client with a credentials file: admin.json in a controller's data_dir, or one from
// `brine user add`.
func Connect(ctx context.Context, credentialsFile string) (*Client, error) {
	inner, err := wire.Connect(ctx, credentialsFile)
	if err != nil {
		return nil, publicError(err)
	}
	return &Client{inner}, nil
}

// Close ends the connection. Jobs go on without it.
func (c *Client) Close() { c.inner.Close() }

// Submit starts a job, and returns its id once it is stored.
//
// It fails with [ErrNoTargets], with an [*UnsureError], or with an error that means no job was made. After an
// UnsureError, look up the id that comes with it: a second Submit could run the job twice.
func (c *Client) Submit(ctx context.Context, request Request) (ID, error) {
	sent := request.toWire()
	if err := sent.Check(); err != nil {
		return "", &bus.Error{Code: bus.Refused, Message: err.Error()}
	}

	id, err := c.inner.Submit(ctx, sent)
	return ID(id), publicError(err)
}

// Resolve returns the accepted agents that a target matches.
func (c *Client) Resolve(ctx context.Context, target targeting.Target) ([]string, error) {
	ids, err := c.inner.Resolve(ctx, target)
	return ids, publicError(err)
}

// Watch yields all that has happened to a job, then the rest as it happens, until every target has a result.
//
// An error ends the sequence, and the job goes on. It is [ErrNotFound] for a job that is not in the history, and
// if a mesh that keeps no returns has erased one before it was read.
func (c *Client) Watch(ctx context.Context, id ID, options WatchOptions) iter.Seq2[Update, error] {
	return convertEach(c.inner.Watch(ctx, wire.ID(id), wire.WatchOptions(options)), updateOf)
}

// Job returns a job that a controller issued, without its results. It fails with [ErrNotFound].
func (c *Client) Job(ctx context.Context, id ID) (*Job, error) {
	job, err := c.inner.Job(ctx, wire.ID(id))
	if err != nil {
		return nil, publicError(err)
	}
	return jobOf(job), nil
}

// Lookup returns the present state of a job, with its returns. It fails with [ErrNotFound].
func (c *Client) Lookup(ctx context.Context, id ID) (*Report, error) {
	report, err := c.inner.Lookup(ctx, wire.ID(id))
	if err != nil {
		return nil, publicError(err)
	}
	return reportOf(report), nil
}

// List returns summaries of the latest jobs, oldest first.
func (c *Client) List(ctx context.Context, filter Filter) ([]Summary, error) {
	summaries, err := c.inner.List(ctx, wire.Filter(filter))
	return convertAll(summaries, summaryOf), publicError(err)
}

// Cancel stops a job: where it has not started it never will, and where it runs it is killed.
// user is recorded as [Request.User] is.
func (c *Client) Cancel(ctx context.Context, id ID, user string) error {
	return publicError(c.inner.Cancel(ctx, wire.ID(id), user))
}

// Pause keeps a batch from starting any more agents until it is resumed. Those that run go on.
// user is recorded as [Request.User] is.
func (c *Client) Pause(ctx context.Context, id ID, user string) error {
	return publicError(c.inner.Pause(ctx, wire.ID(id), user))
}

// Resume lets a paused job go on. If lost agents hold all the slots of a stalled batch, it frees those.
// user is recorded as [Request.User] is.
func (c *Client) Resume(ctx context.Context, id ID, user string) error {
	return publicError(c.inner.Resume(ctx, wire.ID(id), user))
}

// Events yields events in order, each once, until ctx ends. An error ends the sequence.
func (c *Client) Events(ctx context.Context, options EventOptions) iter.Seq2[Event, error] {
	return convertEach(c.inner.Events(ctx, options.toWire()), eventOf)
}
