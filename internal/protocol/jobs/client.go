package jobs

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"iter"
	"time"

	"github.com/brinemesh/brine/internal/protocol/bus"
	"github.com/brinemesh/brine/targeting"
)

// ErrNoTargets reports a target that matches no accepted agent. No job is made.
var ErrNoTargets = errors.New("no agent matches the target")

// UnsureError reports a submission that may or may not have become a job.
type UnsureError struct {
	ID    ID
	Cause error
}

func (e *UnsureError) Error() string {
	return fmt.Sprintf("it is not known whether job %s was stored, so it may yet run (%v). "+
		"To find out: brine jobs show %[1]s", e.ID, e.Cause)
}

func (e *UnsureError) Unwrap() error { return e.Cause }

// Client runs jobs on a mesh and reads its history. It moves to another
// controller when one fails, and is safe for concurrent use.
type Client struct {
	control *bus.Control
	ledger  *Ledger
}

// Connect opens a client with a credentials file: admin.json in a
// controller's data_dir, or one from `brine user add`.
func Connect(ctx context.Context, credentialsFile string) (*Client, error) {
	credentials, err := bus.ReadCredentials(credentialsFile)
	if err != nil {
		return nil, err
	}

	control, err := credentials.Control(ctx)
	if err != nil {
		return nil, err
	}
	return NewClient(control), nil
}

// NewClient returns a client on an open connection.
func NewClient(control *bus.Control) *Client {
	ledger := NewLedger(control.Store)
	if control.Store == nil {
		ledger.origin = relayOrigin{control}
	}
	return &Client{control, ledger}
}

// Close ends the connection. Jobs go on without it.
func (c *Client) Close() { c.control.Conn.Close() }

// Submit starts a job and returns its id once it is stored. It fails with
// ErrNoTargets, with an *UnsureError, or with an error that means no job was made.
// After an *UnsureError, look up the id that comes with it: a second Submit could run the job twice.
func (c *Client) Submit(ctx context.Context, request Request) (ID, error) {
	if err := request.Check(); err != nil {
		return "", err
	}

	for {
		id, err := OpNewID.Call(ctx, c.control, struct{}{})
		if err != nil {
			return "", fmt.Errorf("no job was started: %w", err)
		}

		submission := Submission{id, rand.Text(), request}
		err = c.whileMatching(ctx, request.Target, func() error {
			_, err := OpSubmit.Call(ctx, c.control, submission)
			return err
		})

		switch bus.CodeOf(err) {
		case "":
			return id, nil
		case bus.Conflict: // two controllers issued the same microsecond
		case bus.NotFound:
			return "", ErrNoTargets
		case bus.Unknown:
			return id, &UnsureError{id, err}
		default:
			return "", fmt.Errorf("no job was started: %w", err)
		}
	}
}

// Resolve returns the accepted agents that a target matches.
func (c *Client) Resolve(ctx context.Context, target targeting.Target) (ids []string, err error) {
	err = c.whileMatching(ctx, target, func() (err error) {
		ids, err = OpResolve.Call(ctx, c.control, target)
		return err
	})
	return ids, err
}

// matchTimeout is how long a client waits for the controllers to compile the pillars that a target needs.
const matchTimeout = 5 * time.Minute

// whileMatching repeats an unanswered request whose target may need pillars, for as long as the controllers answer
// another. A repeat joins the compilations that are under way.
func (c *Client) whileMatching(ctx context.Context, target targeting.Target, ask func() error) error {
	giveUp := time.Now().Add(matchTimeout)
	err := ask()
	for bus.CodeOf(err) == bus.Unknown && mayNeedPillar(target) && time.Now().Before(giveUp) {
		if _, probeErr := OpNewID.Call(ctx, c.control, struct{}{}); probeErr != nil {
			break
		}

		// A failure says nothing of the earlier attempts, unless it is the verdict on the target or the id.
		switch again := ask(); bus.CodeOf(again) {
		case "", bus.Unknown, bus.NotFound, bus.Conflict:
			err = again
		default:
			return bus.Errorf(bus.Unknown, "%v", again)
		}
	}

	return err
}

func mayNeedPillar(target targeting.Target) bool {
	// Only the controllers know the nodegroups, so a target that names one does not parse here.
	matcher, err := targeting.Parse(target, nil)
	return err != nil || matcher.UsesPillar()
}

// Job returns a job that a controller issued, without its results, or fails with the code bus.NotFound.
// Do not change it.
func (c *Client) Job(ctx context.Context, id ID) (*Job, error) {
	if err := id.Check(); err != nil {
		return nil, bus.Errorf(bus.NotFound, "%v", err)
	}
	return c.ledger.Job(ctx, id)
}

// Lookup returns the state of a job, with its returns, or fails with the code bus.NotFound.
func (c *Client) Lookup(ctx context.Context, id ID) (*Report, error) {
	if id.Check() == nil && !id.IsRun() {
		if report, err := c.ledger.Report(ctx, id, true); bus.CodeOf(err) != bus.NotFound {
			return report, err
		}
	}

	// A run that an agent started has no subject of its own, so a controller's index must find it.
	location, err := OpLocate.Call(ctx, c.control, id)
	if err != nil {
		return nil, err
	}
	return c.ledger.RunReport(ctx, location)
}

// List returns summaries of the latest jobs, oldest first.
func (c *Client) List(ctx context.Context, filter Filter) ([]Summary, error) {
	return OpList.Call(ctx, c.control, filter)
}

// Cancel stops a job: where it has not started it never will, and where it runs it is killed.
// Here and in Pause and Resume, user is recorded as Request.User is.
func (c *Client) Cancel(ctx context.Context, id ID, user string) error {
	_, err := OpCancel.Call(ctx, c.control, Intervention{id, user})
	return err
}

// Pause keeps a batch from starting any more agents until it is resumed. Those that run go on.
func (c *Client) Pause(ctx context.Context, id ID, user string) error {
	_, err := OpPause.Call(ctx, c.control, Intervention{id, user})
	return err
}

// Resume lets a paused job go on. If lost agents hold all the slots of a stalled batch, it frees those.
func (c *Client) Resume(ctx context.Context, id ID, user string) error {
	_, err := OpResume.Call(ctx, c.control, Intervention{id, user})
	return err
}

// EventOptions say which events Client.Events yields.
type EventOptions struct {
	// Since replays the stored events from that time on. The zero time means now.
	Since time.Time
	// After, if not zero, resumes from the Position of an event. The sequence fails
	// with the code bus.NotFound if the history no longer reaches back to it.
	After Position
	// Began, if not nil, is called with where the sequence starts, before the first event.
	Began func(Position)
	// Stored ends the sequence with the last event stored so far.
	Stored bool
	// Match, if not nil, selects events by tag.
	Match func(tag string) bool
}

// Events yields events in order, each once, until ctx ends. An error ends the sequence.
func (c *Client) Events(ctx context.Context, options EventOptions) iter.Seq2[Event, error] {
	return sequence(func(yield func(Event) error) error {
		var start eventsStart
		err := retryThroughElection(ctx, func() (err error) {
			start, err = c.startOfEvents(ctx, options)
			return err
		})
		if err != nil {
			return err
		}

		reader, err := c.ledger.Follow("", start.after)
		if err != nil {
			return err
		}
		defer reader.Close()

		if options.Began != nil {
			options.Began(start.Position)
		}

		take := func(e Entry) error {
			if !start.admits(&e) {
				return nil
			}

			event, err := c.eventOf(ctx, &e, options)
			if err != nil || event.Tag == "" {
				return err
			}
			return yield(event)
		}

		if options.Stored {
			return reader.CatchUp(ctx, take)
		}

		for {
			if err := reader.Each(ctx, time.Hour, take); err != nil {
				return err
			}
		}
	})
}

// eventOf returns the event of an entry, with all its data. Its Tag is empty if the options do not ask for it.
func (c *Client) eventOf(ctx context.Context, e *Entry, options EventOptions) (Event, error) {
	// Whoever follows waits out a loss of quorum here, as the cursor does.
	event, err := c.ledger.Event(ctx, e)
	for !options.Stored && bus.CodeOf(err) == bus.Unavailable && ctx.Err() == nil && !c.control.Conn.IsClosed() {
		event, err = c.ledger.Event(ctx, e)
	}
	if err != nil || event.Tag == "" {
		return Event{}, err
	}
	if e.Time.Before(options.Since) || options.Match != nil && !options.Match(event.Tag) {
		return Event{}, nil
	}

	// A blob is loaded only for an event that is wanted.
	if e.Blob == "" || e.Data != nil {
		return event, nil
	}
	if err := c.ledger.Load(ctx, e); err != nil {
		return Event{}, err
	}
	return c.ledger.Event(ctx, e)
}

var errStopped = errors.New("the loop has ended")

// sequence turns a producer that stops at the first error into an iterator.
func sequence[T any](produce func(yield func(T) error) error) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		err := produce(func(item T) error {
			if !yield(item, nil) {
				return errStopped
			}
			return nil
		})
		if err != nil && !errors.Is(err, errStopped) {
			var zero T
			yield(zero, err)
		}
	}
}
