package history

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/brinemesh/brine/internal/protocol/bus"
	"github.com/brinemesh/brine/internal/protocol/jobs"
)

// CopyEvents publishes each new event as JSON, for `nats sub`, whenever isLeader is true and until ctx ends. The copy
// is best effort: the ledger is the record. heard reports whether a subject may have a subscriber.
func CopyEvents(
	ctx context.Context, control *bus.Control, ledger *jobs.Ledger, isLeader func() bool, heard func(subject string) bool,
) error {
	last, err := control.Store.Log.Last(ctx, "")
	if err != nil {
		return err
	}

	reader, err := ledger.Follow("", last.Seq)
	if err != nil {
		return err
	}
	defer reader.Close()

	wanted := func(tag string) bool { return heard(bus.EventSubject(tag)) }
	for {
		err := reader.Each(ctx, time.Hour, func(e jobs.Entry) error {
			if e.Restored || !isLeader() {
				return nil
			}

			event, err := ledger.EventIf(ctx, &e, wanted)
			if err != nil || event.Tag == "" {
				return err
			}
			err = publish(control.Conn, event)
			if errors.Is(err, nats.ErrMaxPayload) {
				event.Data = jobs.Text("[too large for this copy of the event]")
				err = publish(control.Conn, event)
			}
			return err
		})
		if err != nil {
			return err
		}
	}
}

func publish(conn *nats.Conn, event jobs.Event) error {
	text, err := json.Marshal(event)
	if err != nil {
		return err
	}
	return conn.Publish(bus.EventSubject(event.Tag), text)
}
