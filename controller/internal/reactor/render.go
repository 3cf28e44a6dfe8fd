package reactor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/brinemesh/brine/controller/internal/clock"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/retry"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/protocol/bus"
	"github.com/brinemesh/brine/internal/protocol/jobs"
	"github.com/brinemesh/brine/internal/sls/reaction"
	"github.com/brinemesh/brine/internal/sls/render"
)

// round is what a file made of some events.
type round struct {
	events   int
	starts   []start
	failures []failure
}

// renderRound takes the first of the events, and as many more as fit. Its error is the store's, never the file's.
func (o *ownership) renderRound(ctx context.Context, file string, events []*event) (all round, err error) {
	env, err := o.Env(ctx)
	if err != nil {
		return all, err
	}

	// As on Salt's master there is no pillar, so a broken one stops no reaction.
	env = (&function.Call{Env: env}).Derive(function.Overlay{Pillar: value.NewDict()}).Env

	began, size := time.Now(), 0
	for wave := range slices.Chunk(events, rendersAtOnce) {
		each := make([]round, len(wave))
		var renders errgroup.Group
		for i, e := range wave {
			renders.Go(func() (err error) {
				each[i], err = o.react(ctx, env, file, e)
				return err
			})
		}

		if err := renders.Wait(); err != nil {
			return all, err
		}

		// Ids are drawn here and not in the renders, so that they follow the order of the events.
		for _, one := range each {
			for _, st := range one.starts {
				st.ID = clock.NewID()
				all.starts, size = append(all.starts, st), size+st.Request.Size()
			}
			all.failures = append(all.failures, one.failures...)
		}

		all.events += len(wave)
		if size > roundBytes || time.Since(began) > roundTime {
			break
		}
	}

	return all, nil
}

func (o *ownership) react(ctx context.Context, env *function.Env, file string, e *event) (r round, err error) {
	entry := e.entry
	from, ignored, err := o.lineageOf(ctx, &entry)
	if err != nil || ignored {
		return r, err
	}
	if err := o.Ledger.Load(ctx, &entry); err != nil {
		return r, err
	}

	shown, err := o.Ledger.Event(ctx, &entry)
	if err != nil {
		return r, err
	}

	fail := func(kind failureKind, id string, err error) {
		r.failures = append(r.failures, failure{
			kind: kind, file: file, reaction: id, tag: e.tag, cause: causeOf(&entry), err: err,
		})
	}
	reactions, err := renderWithRetry(ctx, env, file, shown)
	switch {
	case ctx.Err() != nil:
		return r, context.Cause(ctx)
	case errors.Is(err, render.ErrInjection):
		fail(injected, "", err)
	case err != nil:
		fail(broken, "", err)
	}

	for _, asked := range reactions {
		request := requestOf(asked)
		next, err := o.loops.extend(from, file, request)
		if err != nil {
			fail(looped, asked.ID, fmt.Errorf("%s: reaction %s is stopped, as it is in a loop: %w", file, asked.ID, err))
			continue
		}

		// Only the file is named: a viewer reads this, and a reaction's id may be made of the event's data.
		request.Trigger = reaction.Trigger(file)
		r.starts = append(r.starts, start{
			Submission: jobs.Submission{Nonce: next.nonce(), Request: request},
			Reaction:   asked.ID, Tag: e.tag, Source: entry.Agent, Cause: causeOf(&entry), Place: e.place,
		})
	}

	return r, nil
}

// electionTimeout outlasts an election, and the lease of a controller that is cut off.
const electionTimeout = 15 * time.Second

// renderWithRetry does not blame a file for a store that is only changing its leader.
func renderWithRetry(
	ctx context.Context, env *function.Env, file string, event jobs.Event,
) ([]reaction.Reaction, error) {
	for giveUp := time.Now().Add(electionTimeout); ; {
		reactions, err := reaction.Render(ctx, env, file, event.Tag, value.Readable(event.Data))
		coded, fromStore := errors.AsType[*bus.Error](err)
		temporary := errors.Is(err, reaction.ErrNoTree) ||
			fromStore && (coded.Code == bus.Unavailable || coded.Code == bus.NoQuorum)
		if !temporary || time.Now().After(giveUp) || !retry.Pause(ctx, retryEvery) {
			return reactions, err
		}
	}
}
