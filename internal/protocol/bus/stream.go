package bus

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/brinemesh/brine/internal/host/retry"
)

// StoreTimeout bounds one request to JetStream. A leader that has died never
// answers, so it is short, and callers try again.
const StoreTimeout = 2 * time.Second

const (
	// askAgainAfter is how soon a read is repeated. Nobody answers one that is
	// sent during an election, not even the leader that it yields.
	askAgainAfter = 400 * time.Millisecond
	// afterInFlight keeps a writer from spinning on a write that lacks a quorum.
	afterInFlight = 10 * time.Millisecond
)

var errNoServer = Errorf(Unavailable, "no NATS server is in reach")

// Message is one stored message.
type Message struct {
	Subject string      `json:"subject"`
	Seq     uint64      `json:"seq"`
	Time    time.Time   `json:"time"`
	Data    []byte      `json:"data"`
	Header  nats.Header `json:"-"`
}

// Stream is one JetStream stream. An empty subject, given to a method, means all of it.
type Stream struct {
	store *Store
	conn  *nats.Conn
	js    jetstream.JetStream
	name  string
	// prefix starts each of its subjects.
	prefix string
}

func (s *Stream) filter(subject string) string {
	if subject == "" {
		return s.prefix + ">"
	}
	return subject
}

func (s *Stream) livePrefix() string { return livePrefix + s.name + "." }

// callJetStream makes a request that the jetstream package offers only after a
// look-up, or serves from a replica that may be behind.
func callJetStream[Reply, Request any](
	ctx context.Context, conn *nats.Conn, verb string, request Request,
) (reply Reply, err error) {
	ctx, cancel := context.WithTimeout(ctx, StoreTimeout)
	defer cancel()

	body, err := json.Marshal(request)
	if err != nil {
		return reply, err
	}

	msg, err := conn.RequestWithContext(ctx, "$JS.API."+verb, body)
	if errors.Is(err, nats.ErrReconnectBufExceeded) {
		return reply, errNoServer
	}
	if err != nil {
		return reply, fmt.Errorf("the store does not answer: %w", err)
	}

	var failure struct {
		Error *jetstream.APIError `json:"error"`
	}
	if err := json.Unmarshal(msg.Data, &failure); err != nil {
		return reply, err
	}
	if failure.Error != nil {
		return reply, failure.Error
	}

	err = json.Unmarshal(msg.Data, &reply)
	return reply, err
}

// readJetStream is callJetStream for a request that changes nothing.
func readJetStream[Reply, Request any](
	ctx context.Context, conn *nats.Conn, verb string, request Request,
) (reply Reply, err error) {
	ctx, cancel := context.WithTimeout(ctx, StoreTimeout)
	defer cancel()

	attempts := newAttempts[Reply](ctx)
	defer attempts.close()

	for ctx.Err() == nil {
		attempts.start(func(ctx context.Context) (Reply, error) { return callJetStream[Reply](ctx, conn, verb, request) })
		if reply, answered, err := attempts.next(askAgainAfter); answered {
			return reply, err
		}
	}
	return reply, fmt.Errorf("the store does not answer: %w", ctx.Err())
}

func hasCode(err error, codes ...jetstream.ErrorCode) bool {
	if failure, ok := errors.AsType[*jetstream.APIError](err); ok {
		for _, code := range codes {
			if failure.ErrorCode == code {
				return true
			}
		}
	}
	return false
}

type getRequest struct {
	Seq      uint64 `json:"seq,omitempty"`
	Last     string `json:"last_by_subj,omitempty"`
	Next     string `json:"next_by_subj,omitempty"`
	Batch    int    `json:"batch,omitempty"`
	MaxBytes int    `json:"max_bytes,omitempty"`
}

// get asks the leader. It returns a Message with Seq 0 if there is none: an error is never absence.
func (s *Stream) get(ctx context.Context, request getRequest) (Message, error) {
	reply, err := readJetStream[struct {
		Message struct {
			Message
			Header []byte `json:"hdrs"`
		} `json:"message"`
	}](ctx, s.conn, "STREAM.MSG.GET."+s.name, request)
	if hasCode(err, jetstream.JSErrCodeMessageNotFound) {
		err = nil
	}

	m := reply.Message.Message
	if err == nil && len(reply.Message.Header) > 0 {
		m.Header, err = nats.DecodeHeadersMsg(reply.Message.Header)
	}
	return m, err
}

// Next returns the first message on a subject from sequence from, or one with Seq 0.
func (s *Stream) Next(ctx context.Context, subject string, from uint64) (Message, error) {
	return s.get(ctx, getRequest{Seq: max(from, 1), Next: s.filter(subject)})
}

// Last returns the last message on a subject, or one with Seq 0.
func (s *Stream) Last(ctx context.Context, subject string) (Message, error) {
	return s.get(ctx, getRequest{Last: s.filter(subject)})
}

// Append stores the messages in order, and returns an error or nil for each.
func (s *Stream) Append(ctx context.Context, messages []Message) []error {
	errs := make([]error, len(messages))
	acks := make([]jetstream.PubAckFuture, len(messages))
	for i, m := range messages {
		msg := &nats.Msg{Subject: m.Subject, Data: m.Data, Header: m.Header}
		acks[i], errs[i] = s.js.PublishMsgAsync(msg, jetstream.WithRetryAttempts(0))
	}

	var last uint64
	for i, ack := range acks {
		if errs[i] != nil {
			continue
		}

		select {
		case stored := <-ack.Ok():
			last = max(last, stored.Sequence)
		case errs[i] = <-ack.Err():
		case <-ctx.Done():
			errs[i] = ctx.Err()
		}
	}

	s.store.auditor.Acknowledged(s.name, last)
	return errs
}

// errCodeSequenceInFlight is a revision conflict with a write that is not yet applied.
const errCodeSequenceInFlight jetstream.ErrorCode = 10164

// AppendAfter stores data only if the subject's last sequence is last, 0 for
// none. It fails with Conflict, or with Unknown if the write may have happened.
func (s *Stream) AppendAfter(ctx context.Context, subject string, last uint64, data []byte) (uint64, error) {
	ctx, cancel := context.WithTimeout(ctx, StoreTimeout)
	defer cancel()

	ack, err := s.js.Publish(ctx, subject, data, jetstream.WithExpectLastSequencePerSubject(last),
		jetstream.WithRetryAttempts(0))
	switch {
	case err == nil:
		s.store.auditor.Acknowledged(s.name, ack.Sequence)
		return ack.Sequence, nil
	case hasCode(err, errCodeSequenceInFlight):
		retry.Pause(ctx, afterInFlight)
		fallthrough
	case hasCode(err, jetstream.JSErrCodeStreamWrongLastSequence):
		return 0, Errorf(Conflict, "someone else changed %s first", subject)
	case errors.Is(err, nats.ErrMaxPayload):
		return 0, Errorf(Refused, "the record takes %d bytes, and a message holds %d", len(data), s.conn.MaxPayload())
	case errors.Is(err, jetstream.ErrNoStreamResponse):
		return 0, Errorf(Unavailable, "the store has no leader")
	case errors.Is(err, nats.ErrReconnectBufExceeded):
		return 0, errNoServer
	}

	return 0, Errorf(Unknown, "the store did not confirm a write: %v", err)
}

// Trim deletes the messages on a subject up to and including sequence last.
func (s *Stream) Trim(ctx context.Context, subject string, last uint64) error {
	if last == 0 {
		return nil
	}

	s.store.auditor.Deleting(s.name)
	if !GrantsAccess(s.name) {
		return s.purge(ctx, subject, last)
	}

	// A deletion that was undone unnoticed would let someone back in.
	if err := s.writeMarker(ctx); err != nil {
		return err
	}
	if err := s.purge(ctx, subject, last); err != nil {
		return err
	}
	return s.writeMarker(ctx)
}

func (s *Stream) purge(ctx context.Context, subject string, last uint64) error {
	request := jetstream.StreamPurgeRequest{Sequence: last + 1, Subject: subject}
	_, err := callJetStream[struct{}](ctx, s.conn, "STREAM.PURGE."+s.name, request)
	return err
}

// unusedSubject, after the log's prefix, is one on which no stream has a message.
const unusedSubject = "unused"

// ConfirmLeader returns nil only if the stream's leader has a quorum. A leader that
// was frozen or cut off answers reads for a while, without what its successor stored.
func (s *Stream) ConfirmLeader(ctx context.Context) error {
	// A purge goes through Raft, and this one finds nothing.
	return s.purge(ctx, logPrefix+unusedSubject, 1)
}

// Info returns the stream's settings, size and replicas, from its leader.
func (s *Stream) Info(ctx context.Context) (jetstream.StreamInfo, error) {
	return readJetStream[jetstream.StreamInfo](ctx, s.conn, "STREAM.INFO."+s.name, struct{}{})
}

// storedMessage reads a live copy or the answer to a direct read.
func storedMessage(msg *nats.Msg) Message {
	seq, _ := strconv.ParseUint(msg.Header.Get(jetstream.SequenceHeader), 10, 64)
	stored, _ := time.Parse(time.RFC3339Nano, msg.Header.Get(jetstream.TimeStampHeaer))
	return Message{
		Subject: msg.Header.Get(jetstream.SubjectHeader), Seq: seq, Time: stored, Data: msg.Data, Header: msg.Header,
	}
}
