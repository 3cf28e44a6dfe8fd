package bus

import (
	"bytes"
	"context"
	"strings"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// markerKey is no Token, so no record has it.
const markerKey = "=end"

// Auditor keeps a record, outside the store, of what the store has acknowledged. Its methods are called from many
// goroutines.
type Auditor interface {
	// Acknowledged is told of a write before the writer is.
	Acknowledged(stream string, seq uint64)
	// Deleting is told of a deletion: beforehand if this process asks for it, else at about that time.
	Deleting(stream string)
	// CheckSound says why a stream that grants access cannot be believed now, or returns nil.
	CheckSound(ctx context.Context, stream string) error
}

type noAuditor struct{}

func (noAuditor) Acknowledged(string, uint64)              {}
func (noAuditor) Deleting(string)                          {}
func (noAuditor) CheckSound(context.Context, string) error { return nil }

// SetAuditor must be called before the store is in use.
func (s *Store) SetAuditor(auditor Auditor) error {
	s.auditor = auditor

	// Commands and other controllers delete too. Anyone in the account can hear a request to JetStream.
	for _, verb := range []string{"$JS.API.STREAM.PURGE.", "$JS.API.STREAM.MSG.DELETE."} {
		_, err := s.conn.Subscribe(verb+"*", func(msg *nats.Msg) {
			if !bytes.Contains(msg.Data, []byte(logPrefix+unusedSubject)) {
				auditor.Deleting(strings.TrimPrefix(msg.Subject, verb))
			}
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// writeMarker writes a message that means nothing. Written before and after a deletion, it keeps the stream's newest
// message from being deleted, and puts the deletion before an acknowledged sequence.
// Otherwise a truncated file could undo the deletion unnoticed.
func (s *Stream) writeMarker(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, StoreTimeout)
	defer cancel()

	// The header hides it from the stock tools.
	return s.Append(ctx, []Message{{Subject: s.prefix + markerKey, Header: nats.Header{"KV-Operation": {"DEL"}}}})[0]
}

// IsMissing reports whether an error says that JetStream has no such stream.
func IsMissing(err error) bool { return hasCode(err, jetstream.JSErrCodeStreamNotFound) }
