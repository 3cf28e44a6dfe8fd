package syndic

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/brinemesh/brine/bus"
	"github.com/brinemesh/brine/controller/internal/site"
	"github.com/brinemesh/brine/jobs"
)

const (
	maxRecords = 256
	// deliveryPatience is how long the higher mesh may take to answer, or to pull the next chunk.
	deliveryPatience = 30 * time.Second
)

// upstream sends the site's ledger up, in order, from the cursor.
//
// It needs no memory of what it has read: entries keep their agents' numbers, so
// the fold above drops a repeat, whether an agent made it or a syndic that took over.
type upstream struct {
	*session
	roster *roster
	// offered is the large entry being delivered, and patience the timer that each pull of it resets.
	offered  atomic.Pointer[jobs.Entry]
	patience atomic.Pointer[time.Timer]
}

func (u *upstream) listen() error {
	return bus.OpRecordChunk.Serve(u.link, func(chunk bus.Chunk) ([]byte, error) {
		entry := u.offered.Load()
		if entry == nil || entry.Blob != chunk.Name {
			return nil, bus.Errorf(bus.NotFound, "the record is no longer on offer")
		}
		u.patience.Load().Reset(deliveryPatience)
		return chunk.Of(entry.Data), nil
	})
}

func (u *upstream) run(ctx context.Context) error {
	reader, err := u.ledger.Follow("", u.post.sent.Load())
	if err != nil {
		return err
	}
	defer reader.Close()
	for {
		var entries []jobs.Entry
		take := func(e jobs.Entry) error {
			e, wanted, err := u.prepare(ctx, e)
			if wanted {
				entries = append(entries, e)
			}
			return err
		}
		// What has been stored meanwhile shares the next delivery.
		for wait, before := time.Hour, ^uint64(0); reader.Position() != before && len(entries) < maxRecords; wait = 0 {
			before = reader.Position()
			if err := reader.Each(ctx, wait, take); err != nil {
				return err
			}
			if len(entries) == 0 {
				break
			}
		}
		for len(entries) > 0 {
			attempt := func() (err error) { entries, err = u.deliver(ctx, entries); return err }
			if !u.persist(ctx, "returns and events wait for the higher mesh", attempt) {
				return nil
			}
		}
		u.post.sent.Store(max(u.post.sent.Load(), reader.Position()))
	}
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
	case e.Kind != jobs.KindReturn && e.Kind != jobs.KindOutcome && e.Kind != jobs.KindProgress && e.Kind != jobs.KindOutput:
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
	e.Run = jobs.Abridged(jobs.Request{Calls: job.Calls, User: job.User, Metadata: job.Metadata, Schedule: job.Schedule})
	return e, e.Kind == jobs.KindReturn && !job.Runner, nil
}

// deliver sends the first entries, and returns those that are left.
func (u *upstream) deliver(ctx context.Context, entries []jobs.Entry) ([]jobs.Entry, error) {
	if err := u.roster.catchUp(ctx); err != nil {
		return entries, err
	}
	records, large, err := u.encode(ctx, entries)
	if err != nil {
		return entries, err
	}
	ctx, giveUp := context.WithCancel(ctx)
	defer giveUp()
	patience := time.AfterFunc(deliveryPatience, giveUp)
	defer patience.Stop()
	u.patience.Store(patience)
	u.offered.Store(large)
	defer u.offered.Store(nil)
	verdicts, err := site.OpDeliver.Call(ctx, u.link, bus.Delivery{Instance: site.Instance, Records: records})
	if err != nil {
		return entries, err
	}
	if len(verdicts) == 0 || len(verdicts) > len(records) {
		return entries, fmt.Errorf("got %d verdicts for %d records", len(verdicts), len(records))
	}
	for i, verdict := range verdicts {
		switch verdict.Fate {
		case bus.Stored:
		case bus.Rejected:
			if u.notice.Fresh(verdict.Reason) {
				u.log.Error().Msgf("the higher mesh refused a record of kind %s for good, and it stays in this site: %s", entries[i].Kind, verdict.Reason)
			}
		default:
			return entries[i:], errors.New(verdict.Reason)
		}
	}
	return entries[len(verdicts):], nil
}

// encode returns as many entries as fit one message. A large one ends them, and is returned with its data.
func (u *upstream) encode(ctx context.Context, entries []jobs.Entry) (records [][]byte, large *jobs.Entry, err error) {
	size := 0
	for _, e := range entries[:min(len(entries), maxRecords)] {
		if err := u.ledger.Load(ctx, &e); err != nil {
			return nil, nil, err
		}
		record := e
		if record.Size, record.Blob = 0, ""; len(e.Data) > bus.MaxInline {
			record.Data, record.Size, record.Blob, large = nil, len(e.Data), e.Blob, &e
		}
		records = append(records, bus.Encode(record))
		if size += len(records[len(records)-1]); large != nil || size > bus.ChunkSize {
			break
		}
	}
	return records, large, nil
}
