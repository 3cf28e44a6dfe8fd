package bus

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/brinemesh/brine/internal/host/retry"
)

const (
	// A read fetches at most this much, and a cursor buffers twice as much.
	fetchMessages = 1024
	fetchBytes    = 4 << 20

	// A quiet cursor checks for a missed live copy, less and less often.
	firstRecheck = 20 * time.Millisecond
	lastRecheck  = time.Second
)

// fetch reads the messages after a sequence from any replica, which may be behind.
func (s *Stream) fetch(ctx context.Context, subject string, after uint64) (messages []Message, more bool, err error) {
	return s.fetchWith(ctx, nil, subject, after)
}

func (s *Stream) fetchWith(
	ctx context.Context, header nats.Header, subject string, after uint64,
) (messages []Message, more bool, err error) {
	sub, err := s.conn.SubscribeSync(s.conn.NewInbox())
	if err != nil {
		return nil, false, err
	}
	defer sub.Unsubscribe() //nolint:errcheck // fails only once the connection is closed

	query := getRequest{Seq: after + 1, Next: s.filter(subject), Batch: fetchMessages, MaxBytes: fetchBytes}
	request, _ := json.Marshal(query)
	get := &nats.Msg{Subject: "$JS.API.DIRECT.GET." + s.name, Reply: sub.Subject, Header: header, Data: request}
	if err := s.conn.PublishMsg(get); err != nil {
		return nil, false, err
	}

	// Each message names the one before it. Status 404 means that there are none, and 204 ends the batch.
	previous := uint64(0)
	for {
		msg, err := nextWithin(ctx, sub, StoreTimeout/2)
		if err != nil {
			return messages, true, fmt.Errorf("the store does not answer: %w", err)
		}

		switch status := msg.Header.Get("Status"); {
		case status == "404":
			return nil, false, nil
		case status != "" && status != "204":
			return messages, true, fmt.Errorf("the store cannot be read: %s %s", status, msg.Header.Get("Description"))
		case lastSequence(msg) != previous:
			return messages, true, nil // a part of the answer was lost
		case status == "204":
			return messages, msg.Header.Get("Nats-Num-Pending") != "0", nil
		}

		messages = append(messages, storedMessage(msg))
		previous = messages[len(messages)-1].Seq
	}
}

func nextWithin(ctx context.Context, sub *nats.Subscription, limit time.Duration) (*nats.Msg, error) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	return sub.NextMsgWithContext(ctx)
}

func lastSequence(msg *nats.Msg) uint64 {
	seq, _ := strconv.ParseUint(msg.Header.Get(jetstream.LastSequenceHeader), 10, 64)
	return seq
}

// Scan passes on the messages after a sequence, at least up to the last one stored before the call.
func (s *Stream) Scan(ctx context.Context, subject string, after uint64, take func(Message) error) error {
	last, err := s.Last(ctx, subject)
	for stalls := 0; err == nil && after < last.Seq; {
		messages, _, fetchErr := s.fetch(ctx, subject, after)
		if len(messages) == 0 {
			// The replica is behind or gone, or the rest was deleted meanwhile.
			stalls++
			if fetchErr != nil && stalls > 3 {
				return fetchErr
			}

			// The leader can tell which.
			var next Message
			next, err = s.Next(ctx, subject, after+1)
			if next.Seq == 0 {
				return err
			}
			messages = []Message{next}
		}

		for _, m := range messages {
			if err := take(m); err != nil {
				return err
			}
			after = m.Seq
		}
	}

	return err
}

// Cursor reads a stream in order, with no gap and no repeat, through any
// reconnect or failover. It is for one goroutine.
type Cursor struct {
	stream  *Stream
	subject string
	live    *nats.Subscription
	after   uint64
	// fetchAt is when to read directly, rather than wait for a live copy.
	fetchAt time.Time
	// quiet is how long after its next message the cursor checks again. It is the latest of recheck's waits.
	quiet   time.Duration
	recheck *retry.Backoff
}

// Follow returns a cursor on one subject, or on all, that starts after a sequence.
func (s *Stream) Follow(subject string, after uint64) (*Cursor, error) {
	live, err := s.conn.SubscribeSync(s.livePrefix() + strings.TrimPrefix(s.filter(subject), s.prefix))
	if err != nil {
		return nil, err
	}
	recheck := retry.NewBackoff(firstRecheck, lastRecheck)
	cursor := &Cursor{stream: s, subject: subject, live: live, after: after, recheck: recheck, quiet: recheck.Next()}
	return cursor, live.SetPendingLimits(2*fetchMessages, 2*fetchBytes)
}

// Close frees the cursor.
func (c *Cursor) Close() { _ = c.live.Unsubscribe() }

// CatchUp passes on all that was stored before the call.
func (c *Cursor) CatchUp(ctx context.Context, take func(Message) error) error {
	return c.stream.Scan(ctx, c.subject, c.after, func(m Message) error {
		c.after = m.Seq
		return take(m)
	})
}

// Next returns the next messages, or none once wait has passed. It fails only
// when ctx ends or the connection is closed for good.
func (c *Cursor) Next(ctx context.Context, wait time.Duration) ([]Message, error) {
	for giveUp := time.Now().Add(wait); ; {
		if !time.Now().Before(c.fetchAt) {
			if messages := c.fetch(ctx); len(messages) > 0 {
				return messages, nil
			}
		}

		timeout := max(min(time.Until(giveUp), time.Until(c.fetchAt)), time.Millisecond)
		msg, err := nextWithin(ctx, c.live, timeout)
		switch {
		case ctx.Err() != nil:
			return nil, context.Cause(ctx)
		case err == nil:
			if m, ok := c.accept(msg); ok {
				return []Message{m}, nil
			}
		case errors.Is(err, nats.ErrSlowConsumer):
			c.fetchAt = time.Time{} // live copies were dropped
		case !errors.Is(err, context.DeadlineExceeded):
			return nil, err
		}

		if !time.Now().Before(giveUp) {
			return nil, nil
		}
	}
}

func (c *Cursor) fetch(ctx context.Context) []Message {
	messages, more, _ := c.stream.fetch(ctx, c.subject, c.after) // a failed read is tried again
	c.fetchAt, c.quiet = time.Now().Add(c.quiet), c.recheck.Next()

	if len(messages) > 0 {
		c.after = messages[len(messages)-1].Seq
		if more {
			c.fetchAt = time.Time{}
		}
	}
	return messages
}

// accept takes a live copy if it is the very next message.
func (c *Cursor) accept(msg *nats.Msg) (Message, bool) {
	m := storedMessage(msg)
	previous := m.Seq - 1
	if c.subject != "" {
		previous = lastSequence(msg)
	}

	switch {
	case m.Seq <= c.after:
		return m, false
	case previous > c.after:
		// There is a gap, which a direct read fills at once.
		c.recheck.Reset()
		c.fetchAt, c.quiet = time.Time{}, c.recheck.Next()
		return m, false
	}

	c.after, c.fetchAt = m.Seq, time.Now().Add(c.quiet)
	return m, true
}
