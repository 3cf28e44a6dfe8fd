package reactor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/brinemesh/brine/controller/internal/clock"
	"github.com/brinemesh/brine/internal/host/retry"
	"github.com/brinemesh/brine/internal/protocol/bus"
	"github.com/brinemesh/brine/internal/protocol/jobs"
	"github.com/brinemesh/brine/internal/sls/reaction"
)

const (
	submissionsAtOnce = 64
	retryEvery        = 250 * time.Millisecond
)

// start is a rendered reaction, with the id of its job.
type start struct {
	jobs.Submission
	// Reaction is its id in the file. The rest describes its event: Source is the agent, if any.
	Reaction string
	Tag      string
	Source   string
	Cause    jobs.ID
	Place    place
}

// requestOf says where a reaction runs. A caller's function runs on the controller, through a runner.
func requestOf(asked reaction.Reaction) jobs.Request {
	request := asked.Request
	request.Runner, request.Wheel = asked.Kind != reaction.Local, asked.Kind == reaction.Wheel
	if asked.Kind == reaction.Caller {
		call := request.Calls[0]
		args := append([]jobs.Value{jobs.Text(call.Function)}, call.Args...)
		request.Calls = []jobs.Call{{Function: "salt.cmd", Args: args, Kwargs: call.Kwargs}}
	}
	return request
}

var errIDTaken = errors.New("the job's id cannot be used")

// startAll returns once each job is stored or refused. Those of one event, and
// of one agent's events, are submitted in order; the others side by side.
func (o *ownership) startAll(ctx context.Context, l *lane, starts []start) error {
	for len(starts) > 0 {
		again, failures, err := o.submitAll(ctx, l.file, starts)
		if err != nil {
			return err
		}
		o.report(ctx, failures)

		// New ids are committed before they are used, as the first were.
		if len(again) > 0 {
			if err := o.advance(ctx, l, l.Next, again); err != nil {
				return err
			}
		}
		starts = again
	}
	return nil
}

// submitAll submits each job once. again holds those whose ids were taken, with new ones.
func (o *ownership) submitAll(
	ctx context.Context, file string, starts []start,
) (again []start, failures []failure, err error) {
	var mu sync.Mutex
	var submitting errgroup.Group
	submitting.SetLimit(submissionsAtOnce)

	for _, sequence := range sequencesOf(starts) {
		submitting.Go(func() error {
			for _, st := range sequence {
				err := o.submit(ctx, st.Submission)
				if ctx.Err() != nil {
					return context.Cause(ctx)
				}

				mu.Lock()
				if errors.Is(err, errIDTaken) {
					st.ID = clock.NewID()
					again = append(again, st)
				} else if err != nil {
					failures = append(failures, st.failure(file, err))
				}
				mu.Unlock()
			}
			return nil
		})
	}

	err = submitting.Wait()
	return again, failures, err
}

// sequencesOf groups the jobs that must be submitted in order, oldest group first.
func sequencesOf(starts []start) [][]start {
	type origin struct {
		agent string
		event place
	}

	byOrigin := map[origin][]start{}
	for _, st := range starts {
		from := origin{agent: st.Source}
		if from.agent == "" {
			from.event = st.Place
		}
		byOrigin[from] = append(byOrigin[from], st)
	}

	return slices.SortedFunc(maps.Values(byOrigin), func(a, b []start) int { return cmp.Compare(a[0].ID, b[0].ID) })
}

func (st *start) failure(file string, err error) failure {
	kind := refused
	if bus.CodeOf(err) == bus.NotFound {
		kind = unmatched
	}
	return failure{
		kind: kind, file: file, reaction: st.Reaction, tag: st.Tag, cause: st.Cause,
		err: fmt.Errorf("%s: reaction %s: %w", file, st.Reaction, err),
	}
}

// submit tries until the answer is final, or ctx ends.
func (o *ownership) submit(ctx context.Context, submission jobs.Submission) error {
	for {
		attempt, cancel := context.WithTimeout(ctx, bus.BlobTimeout)
		err := o.Submit(attempt, submission)
		cancel()

		switch bus.CodeOf(err) {
		case bus.Conflict:
			return errIDTaken
		case bus.Unknown, bus.Unavailable, bus.NoQuorum:
			if !retry.Pause(ctx, retryEvery) {
				return err
			}
		default:
			return err
		}
	}
}
