// Package announce stores the events that a controller fires, without making it wait.
//
// Fired events are stored in order, by one goroutine. While the store takes none they wait in memory,
// and past a limit further ones are dropped, with an error in the log.
package announce

import (
	"context"
	"time"

	"github.com/rs/zerolog"

	"github.com/brinemesh/brine/internal/daemon"
	"github.com/brinemesh/brine/internal/host/retry"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/protocol/jobs"
)

// maxWaiting bounds the events held while the store takes none. It fits an
// admission and a presence event for every agent of a large fleet.
const maxWaiting = 1 << 16

// Announcer is safe for concurrent use. Events are stored in the order they were fired.
type Announcer struct {
	ledger  *jobs.Ledger
	log     zerolog.Logger
	waiting chan *jobs.Entry
	notice  daemon.Notice
}

// New returns an announcer. It stores nothing until it runs.
func New(ledger *jobs.Ledger, log zerolog.Logger) *Announcer {
	return &Announcer{ledger: ledger, log: log, waiting: make(chan *jobs.Entry, maxWaiting)}
}

// Fire queues an event.
func (a *Announcer) Fire(tag string, data *value.Dict) {
	encoded, _ := value.EncodeCBOR(data) // a controller's own events are flat
	select {
	case a.waiting <- &jobs.Entry{Kind: jobs.KindEvent, Tag: tag, Data: encoded}:
	default:
		if a.notice.Fresh("full") {
			a.log.Error().Str("tag", tag).Int("waiting", maxWaiting).
				Msg("events are being dropped, since too many already wait for the store")
		}
	}
}

// Run stores events until ctx ends, and then tries once to store the rest.
func (a *Announcer) Run(ctx context.Context) {
	var batch []jobs.Entry
	gather := func() {
		for range min(len(a.waiting), maxWaiting-len(batch)) {
			batch = append(batch, *<-a.waiting)
		}
	}

	for ctx.Err() == nil {
		if len(batch) == 0 {
			select {
			case first := <-a.waiting:
				batch = append(batch, *first)
			case <-ctx.Done():
				continue
			}
		}

		gather()

		// A batch that fails is sent again as it is, so that readers can drop what was stored twice.
		if a.ledger.Append(ctx, batch) == nil {
			batch = nil
		} else {
			retry.Pause(ctx, time.Second/4)
		}
	}

	gather()
	if len(batch) > 0 {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
		defer cancel()
		_ = a.ledger.Append(ctx, batch)
	}
}
