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
	if call := request.Calls[0]; asked.Kind == reaction.Caller {
		request.Calls = []jobs.Call{{Function: "salt.cmd", Args: append([]jobs.Value{jobs.Text(call.Function)}, call.Args...), Kwargs: call.Kwargs}}
	}
	return request
}

var errIDTaken = errors.New("the job's id cannot be used")

// startAll returns once each job is stored or refused. Those of one event, and
// of one agent's events, are submitted in order; the others side by side.
func (s *ownership) startAll(ctx context.Context, l *lane, starts []start) error {
	for len(starts) > 0 {
		type origin struct {
			agent string
			event place
		}
		inOrder := map[origin][]start{}
		for _, st := range starts {
			from := origin{agent: st.Source}
			if from.agent == "" {
				from.event = st.Place
			}
			inOrder[from] = append(inOrder[from], st)
		}
		var mu sync.Mutex
		var again []start
		var failures []failure
		var submitting errgroup.Group
		submitting.SetLimit(submissionsAtOnce)
		for _, sequence := range slices.SortedFunc(maps.Values(inOrder), func(a, b []start) int { return cmp.Compare(a[0].ID, b[0].ID) }) {
			submitting.Go(func() error {
				for _, st := range sequence {
					err := s.submit(ctx, st.Submission)
					if ctx.Err() != nil {
						return context.Cause(ctx)
					}
					mu.Lock()
					if errors.Is(err, errIDTaken) {
						st.ID = clock.NewID()
						again = append(again, st)
					} else if err != nil {
						failures = append(failures, st.failure(l.file, err))
					}
					mu.Unlock()
				}
				return nil
			})
		}
		if err := submitting.Wait(); err != nil {
			return err
		}
		s.report(ctx, failures)
		if starts = again; len(starts) > 0 {
			if err := s.decide(ctx, l, l.Next, starts); err != nil {
				return err
			}
		}
	}
	return nil
}

func (st *start) failure(file string, err error) failure {
	kind := refused
	if bus.CodeOf(err) == bus.NotFound {
		kind = unmatched
	}
	return failure{kind: kind, file: file, reaction: st.Reaction, tag: st.Tag, cause: st.Cause, err: fmt.Errorf("%s: reaction %s: %w", file, st.Reaction, err)}
}

// submit tries until the answer is final, or ctx ends.
func (s *ownership) submit(ctx context.Context, submission jobs.Submission) error {
	for {
		attempt, cancel := context.WithTimeout(ctx, bus.BlobTimeout)
		err := s.Submit(attempt, submission)
		cancel()
		switch code := bus.CodeOf(err); {
		case code == bus.Conflict:
			return errIDTaken
		case code != bus.Unknown && code != bus.Unavailable && code != bus.NoQuorum, !retry.Pause(ctx, retryEvery):
			return err
		}
	}
}
