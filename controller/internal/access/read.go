package access

import (
	"context"
	"errors"
	"time"

	"github.com/brinemesh/brine/internal/protocol/bus"
	"github.com/brinemesh/brine/internal/protocol/jobs"
)

const (
	// pageTime and pageBytes end a page well before its reader would ask again.
	pageTime  = time.Second
	pageBytes = 4 << 20
	// blobPart leaves room in a reply.
	blobPart = bus.MaxBulk / 2
)

var errPageFull = errors.New("the page is full")

// Read answers jobs.OpRead.
func (g *Gate) Read(ctx context.Context, p *Principal, query jobs.ReadQuery) (jobs.Page, error) {
	subject := ""
	if query.ID != "" {
		subject = bus.JobLogSubject(string(query.ID))
	}

	reader, began := p.Asker(), time.Now()
	page, size := jobs.Page{After: query.After}, 0
	take := func(m bus.Message) error {
		shown, err := g.shownEntries(ctx, reader, m)
		if err != nil {
			return err
		}

		// The reader moves past a message even if all of it is hidden.
		page.After = m.Seq
		if len(shown) > 0 {
			m.Data, m.Subject = bus.Encode(shown), ""
			page.Messages, size = append(page.Messages, m), size+len(m.Data)
		}

		page.More = query.One || size > pageBytes || time.Since(began) > pageTime
		if page.More {
			return errPageFull
		}
		return nil
	}

	var err error
	if query.Wait > 0 {
		err = g.await(ctx, subject, query, take, func() bool { return size > 0 })
	} else {
		err = g.Store.Log.Scan(ctx, subject, query.After, take)
	}
	if errors.Is(err, errPageFull) {
		err = nil
	}
	return page, err
}

func (g *Gate) await(
	ctx context.Context, subject string, query jobs.ReadQuery, take func(bus.Message) error, enough func() bool,
) error {
	cursor, err := g.Store.Log.Follow(subject, query.After)
	if err != nil {
		return err
	}
	defer cursor.Close()

	for giveUp := time.Now().Add(min(query.Wait, pageTime)); err == nil && !enough() && time.Now().Before(giveUp); {
		var messages []bus.Message
		messages, err = cursor.Next(ctx, time.Until(giveUp))
		for i := 0; err == nil && i < len(messages); i++ {
			err = take(messages[i])
		}
	}
	return err
}

func (g *Gate) shownEntries(ctx context.Context, reader *jobs.Asker, m bus.Message) (shown []jobs.Entry, err error) {
	entries, _ := bus.Decode[[]jobs.Entry](m.Data) // what cannot be read is shown to nobody
	for _, e := range entries {
		visible, err := g.show(ctx, reader, &e)
		if err != nil {
			return nil, err
		}
		if visible {
			shown = append(shown, e)
		}
	}
	return shown, nil
}

// show cuts an entry down to what a reader may see. A kind that it does not know is hidden.
func (g *Gate) show(ctx context.Context, reader *jobs.Asker, e *jobs.Entry) (bool, error) {
	if e.Kind == jobs.KindEvent {
		return seesEvent(reader, e), nil
	}

	// JobOf may load a blob into the entry, which must not reach the reader.
	loaded := *e
	job, err := g.Ledger.JobOf(ctx, &loaded)
	if code := bus.CodeOf(err); code == bus.NotFound || code == bus.Refused {
		return false, nil
	} else if err != nil {
		return false, err
	}

	switch ScopeOf(reader, job) {
	case Nothing:
		return false, nil
	case Whole:
		return e.Kind != jobs.KindPlan, nil
	}

	// The reader gets only the outline.
	e.Data, e.Blob, e.Size, e.Outputter = nil, "", 0, ""
	if e.Run != nil {
		e.Run = new(outlineOfRequest(*e.Run))
	}

	switch e.Kind {
	case jobs.KindJob:
		e.Data = bus.Encode(outlineOf(job))
	case jobs.KindReturn:
		e.Data = jobs.Text(Hidden)
	case jobs.KindOutcome, jobs.KindCancel, jobs.KindDone, jobs.KindSlot, jobs.KindPause, jobs.KindResume, jobs.KindBack:
	default:
		return false, nil
	}
	return true, nil
}

// ReadBlob answers jobs.OpReadBlob.
func (g *Gate) ReadBlob(ctx context.Context, p *Principal, query jobs.BlobQuery) ([]byte, error) {
	m, err := g.Store.Log.Next(ctx, "", query.Position)
	if err != nil {
		return nil, err
	}

	shown, err := g.shownEntries(ctx, p.Asker(), m)
	if err != nil {
		return nil, err
	}

	for _, e := range shown {
		if e.Blob != "" && e.Blob == query.Name {
			data, err := g.Store.Blobs.Get(ctx, e.Blob)
			data = data[min(max(query.Offset, 0), len(data)):]
			return data[:min(len(data), blobPart)], err
		}
	}
	return nil, bus.Errorf(bus.NotFound, "the data is no longer stored")
}
