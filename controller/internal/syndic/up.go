package syndic

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/brinemesh/brine/controller/internal/site"
	"github.com/brinemesh/brine/internal/host/retry"
	"github.com/brinemesh/brine/internal/protocol/bus"
	"github.com/brinemesh/brine/internal/protocol/jobs"
)

const (
	// deliveryTimeout is how long a delivery may make no progress.
	deliveryTimeout = 30 * time.Second
	// overtakeEvery is how often small returns go ahead, while grains cross,
	// or more is queued than the line takes at once.
	overtakeEvery = 500 * time.Millisecond
)

// upstream sends the site's ledger up from the cursor: in order, except for small returns that a slow line would hold
// up.
//
// It needs no memory of what it has read: entries keep their agents' numbers, so readers above drop a repeat, whether
// an agent made it or a syndic that took over.
type upstream struct {
	*session
	roster *roster
	// offered is the entry whose data is being pulled. Its Blob is the name by which that is done.
	offered atomic.Pointer[jobs.Entry]
}

func (u *upstream) listen() error {
	return bus.OpRecordChunk.Serve(u.link, func(chunk bus.Chunk) ([]byte, error) {
		entry := u.offered.Load()
		if entry == nil || entry.Blob != chunk.Name {
			return nil, bus.Errorf(bus.NotFound, "the record is no longer on offer")
		}
		return chunk.Of(entry.Data), nil
	})
}

// read fills the backlog.
func (u *upstream) read(ctx context.Context) error {
	reader, err := u.ledger.Follow("", u.linkLease.sent.Load())
	if err != nil {
		return err
	}
	defer reader.Close()

	take := func(e jobs.Entry) error {
		e, wanted, err := u.prepare(ctx, e)
		if err != nil || !wanted {
			return err
		}
		return u.backlog.add(ctx, e)
	}
	for {
		if err := reader.Each(ctx, time.Hour, take); err != nil {
			return err
		}
		u.backlog.readTo(reader.Position())
	}
}

// send empties the backlog in order.
func (u *upstream) send(ctx context.Context) error {
	sendInOrder := func() error { return u.sendNext(ctx, false) }
	for u.retryUntilDone(ctx, "returns and events wait for the higher mesh", sendInOrder) {
		select {
		case <-u.backlog.arrived:
		case <-ctx.Done():
			return nil
		}
	}
	return nil
}

// overtake sends small returns ahead, once the line has been held up for two rounds in a row.
func (u *upstream) overtake(ctx context.Context) error {
	for heldUp := false; retry.Pause(ctx, overtakeEvery); {
		before := heldUp
		heldUp = u.backlog.holdsOver(u.link.Fits()) || len(u.roster.changing()) > 0
		if before && heldUp {
			_ = u.sendNext(ctx, true) // they keep their place in the order
		}
	}
	return nil
}

func (u *upstream) sendNext(ctx context.Context, overtake bool) error {
	// The roster can speak only for the entries that were there before it was asked.
	upTo := u.backlog.newestUnclaimed()
	if upTo == 0 {
		return nil
	}

	// Nothing is claimed during the wait for grains, so the returns of other agents can overtake.
	var outdated map[string]bool
	var err error
	if overtake {
		outdated, err = u.roster.outdated(ctx)
	} else {
		err = u.roster.catchUp(ctx)
	}
	if err != nil {
		return err
	}

	fits := u.link.Fits()
	claimed := u.backlog.claim(upTo, fits, overtake, outdated)
	if len(claimed) == 0 {
		return nil
	}

	inline := min(fits, bus.MaxInline)
	if overtake {
		inline = maxOvertaking
	} else {
		defer u.offered.Store(nil)
	}
	settled, err := u.deliver(ctx, claimed, inline)
	u.backlog.release(claimed, settled)
	return err
}

// prepare returns an entry as the higher mesh gets it, if it does.
func (u *upstream) prepare(ctx context.Context, e jobs.Entry) (_ jobs.Entry, wanted bool, err error) {
	switch {
	case e.Restored:
		return e, false, nil
	case e.Kind == jobs.KindEvent:
		return e, u.settings.Site.SyndicMode == "sync", nil
	case e.Run != nil:
		if !e.JID.IsRun() && e.Run.Function() == jobs.UnknownFunction {
			e.Run = nil // the job has left the history here, and the higher mesh may still have it
		}
		return e, true, nil
	case e.Kind == jobs.KindBack: // the batch is the higher mesh's, if the job is
	case e.Kind != jobs.KindReturn && e.Kind != jobs.KindOutcome && e.Kind != jobs.KindProgress &&
		e.Kind != jobs.KindOutput:
		return e, false, nil
	case e.Outcome == jobs.Lost:
		return e, false, nil // the owner above judges that for itself
	}

	job, err := u.ledger.JobForCertain(ctx, e.JID)
	switch code := bus.CodeOf(err); {
	case code == bus.NotFound, code == bus.Refused:
		return e, jobs.CheckInstance(e.Instance) == nil, nil // it has left the history; only an agent's word is of use
	case err != nil:
		return e, false, err
	case job.FromAbove:
		// A refusal by the site's controller stands for the agent's own.
		e.Instance = strings.ReplaceAll(e.Instance, "@", "_")
		return e, true, nil
	}

	// Of a job that the site issued, the returns go up as the agents' own runs do.
	e.Run = jobs.Abridged(jobs.Request{
		Calls: job.Calls, User: job.User, Metadata: job.Metadata, Schedule: job.Schedule, Trigger: job.Trigger,
	})
	return e, e.Kind == jobs.KindReturn && !job.Runner, nil
}

// deliver sends some entries, and returns how many of the first are settled.
func (u *upstream) deliver(ctx context.Context, entries []*pending, inline int) (settled int, err error) {
	delivery := bus.Delivery{Instance: site.Instance, Paced: true}
	for _, p := range entries {
		record, err := u.encode(ctx, p.Entry, inline)
		if err != nil {
			return 0, err
		}
		delivery.Records = append(delivery.Records, record)
	}

	verdicts, err := site.OpDeliver.Ask(ctx, u.link, deliveryTimeout, delivery)
	if err != nil {
		return 0, err
	}
	if len(verdicts) == 0 || len(verdicts) > len(entries) {
		return 0, fmt.Errorf("got %d verdicts for %d records", len(verdicts), len(entries))
	}

	for i, verdict := range verdicts {
		switch verdict.Status {
		case bus.Stored:
		case bus.Rejected:
			if u.notice.Fresh(verdict.Reason) {
				u.log.Error().Str("kind", string(entries[i].Kind)).Str("reason", verdict.Reason).
					Msg("the higher mesh refused a record for good, and it stays in this site")
			}
		default:
			return i, errors.New(verdict.Reason)
		}
	}
	return len(verdicts), nil
}

// encode returns an entry's record. Data of over inline bytes is left out, and offered.
func (u *upstream) encode(ctx context.Context, e jobs.Entry, inline int) ([]byte, error) {
	if err := u.ledger.Load(ctx, &e); err != nil {
		return nil, err
	}
	e.Size, e.Blob = 0, ""
	if len(e.Data) <= inline {
		return bus.Encode(e), nil
	}

	// Any of the site's syndics gives it the same name, and so goes on where another left off.
	e.Blob = fmt.Sprintf("%.16x", sha256.Sum256(bus.Encode([]any{e.Agent, e.Instance, e.Seq})))
	u.offered.Store(&e)
	record := e
	record.Data, record.Size = nil, len(e.Data)
	return bus.Encode(record), nil
}
