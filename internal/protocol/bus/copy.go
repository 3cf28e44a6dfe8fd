package bus

import (
	"context"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/brinemesh/brine/internal/host/retry"
)

const (
	restoredHeader = "Brine-Restored"
	// copyPasses bounds how often Copy goes back for what was written meanwhile.
	copyPasses = 5
	// copyTimeout outlasts an election.
	copyTimeout = 30 * time.Second
)

// RestoredMessage returns a message that is stored again, at a time, as from a backup.
func RestoredMessage(subject string, data []byte, now time.Time) Message {
	header := nats.Header{restoredHeader: {now.UTC().Format(time.RFC3339Nano)}}
	return Message{Subject: subject, Data: data, Header: header}
}

// RestoredAt returns the time that RestoredMessage was given, or the zero time for any other message.
func (m Message) RestoredAt() time.Time {
	at, err := time.Parse(time.RFC3339Nano, m.Header.Get(restoredHeader))
	if err != nil && m.Restored() {
		return m.Time // the header once had no time
	}
	return at
}

// Restored reports whether the message was stored by a restore, and so is no news.
func (m Message) Restored() bool { return m.Header.Get(restoredHeader) != "" }

// Copy passes on all of a stream that is in use, in order, and waits out a change of leader.
// A key that is rewritten meanwhile moves past the end of a scan, so it scans on from there.
func (s *Stream) Copy(ctx context.Context, take func(Message) error) error {
	var after uint64
	progressed := time.Now()
	for passes := 0; passes < copyPasses; {
		from := after
		var refusal error
		err := s.Scan(ctx, "", after, func(m Message) error {
			after, progressed, refusal = m.Seq, time.Now(), take(m)
			return refusal
		})

		switch {
		// A pass that found nothing new has reached the end.
		case err == nil && after == from:
			return nil
		case err == nil:
			passes++
		case refusal != nil || time.Since(progressed) > copyTimeout || !retry.Pause(ctx, copyTimeout/100):
			return err
		}
	}

	return nil
}
