package bus

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/brinemesh/brine/internal/lang/value"
)

// Bucket is a key-value bucket of JSON records of type T. Its reads go to the
// leader, and its writes compare revisions. A rewrite keeps the fields that T lacks.
type Bucket[T any] struct{ stream *Stream }

// Record is a value with its revision. Revision 0 means that the key is absent.
type Record[T any] struct {
	Key      string
	Value    T
	Revision uint64
	raw      []byte
}

// OpenBucket returns one of the store's buckets.
func OpenBucket[T any](store *Store, name BucketName) *Bucket[T] {
	return &Bucket[T]{store.bucket(name)}
}

func (b *Bucket[T]) subject(key string) string { return b.stream.prefix + Token(key) }

// decode reads an empty message, which `nats kv del` leaves, as the zero T.
func (b *Bucket[T]) decode(m Message) (Record[T], error) {
	key, _ := parseToken(strings.TrimPrefix(m.Subject, b.stream.prefix))
	record := Record[T]{Key: key, Revision: m.Seq, raw: m.Data}
	if len(m.Data) == 0 {
		return record, nil
	}
	if err := DecodeJSON(m.Data, &record.Value); err != nil {
		return Record[T]{Key: key, Revision: m.Seq}, Errorf(Refused, "record %q of %s: %v", key, b.stream.name, err)
	}
	return record, nil
}

// Get returns the current record of a key. In a bucket that grants access, it fails while that is damaged.
func (b *Bucket[T]) Get(ctx context.Context, key string) (Record[T], error) {
	if GrantsAccess(b.stream.name) {
		if err := b.stream.store.auditor.CheckSound(ctx, b.stream.name); err != nil {
			return Record[T]{Key: key}, err
		}
	}

	m, err := b.stream.Last(ctx, b.subject(key))
	if err != nil || m.Seq == 0 {
		return Record[T]{Key: key}, err
	}
	return b.decode(m)
}

// Revision returns a number that grows with every write to the bucket.
func (b *Bucket[T]) Revision(ctx context.Context) (uint64, error) {
	last, err := b.stream.Last(ctx, "")
	return last.Seq, err
}

// Put stores a record's Value if the key is still at the record's Revision.
// It fails as Stream.AppendAfter does.
func (b *Bucket[T]) Put(ctx context.Context, record Record[T]) (Record[T], error) {
	raw, err := rewrite(record.raw, record.Value)
	if err != nil {
		return record, err
	}

	revision, err := b.stream.AppendAfter(ctx, b.subject(record.Key), record.Revision, raw)
	if err == nil {
		record.Revision, record.raw = revision, raw
	}
	return record, err
}

// Change lets edit change a key's value, and stores the result unless edit
// returns false. It starts over if someone else writes first.
func (b *Bucket[T]) Change(ctx context.Context, key string, edit func(*T) bool) (Record[T], error) {
	for {
		record, err := b.Get(ctx, key)
		if err != nil || !edit(&record.Value) {
			return record, err
		}
		record, err = b.Put(ctx, record)
		if CodeOf(err) != Conflict {
			return record, err
		}
	}
}

// Remove deletes a key without trace, unless it has changed since the record was read. A Mirror does not see this, so a
// mirrored bucket marks its records as deleted instead.
func (b *Bucket[T]) Remove(ctx context.Context, record Record[T]) error {
	return b.stream.Trim(ctx, b.subject(record.Key), record.Revision)
}

// Delete is Remove for whatever revision the key has.
func (b *Bucket[T]) Delete(ctx context.Context, key string) error {
	last, err := b.stream.Last(ctx, b.subject(key))
	if err != nil {
		return err
	}
	return b.stream.Trim(ctx, b.subject(key), last.Seq)
}

// Clear deletes every key.
func (b *Bucket[T]) Clear(ctx context.Context) error {
	info, err := b.stream.Info(ctx)
	if err != nil {
		return err
	}
	return b.stream.Trim(ctx, "", info.State.LastSeq)
}

// List returns the records that this build can read, and the keys of the others.
func (b *Bucket[T]) List(ctx context.Context) (records map[string]Record[T], unreadable []string, err error) {
	records = map[string]Record[T]{}
	err = b.stream.Scan(ctx, "", 0, func(m Message) error {
		if record, err := b.decode(m); err != nil {
			unreadable = append(unreadable, record.Key)
		} else if len(m.Data) > 0 {
			records[record.Key] = record
		}
		return nil
	})
	return records, unreadable, err
}

// rewrite returns next as JSON, with those fields of the old record that T does not have.
func rewrite[T any](old []byte, next T) ([]byte, error) {
	fields, err := fieldsOf(next)
	if err != nil {
		return nil, err
	}

	record := value.NewDict().Set("v", value.Int(FormatVersion)).Update(fields)
	if len(old) > 0 {
		var previous T
		if err := json.Unmarshal(old, &previous); err != nil {
			return nil, err
		}

		// A field that does not survive a round trip through T is a newer release's, and is kept.
		known, _ := fieldsOf(previous)
		all, _ := fieldsOf(json.RawMessage(old))
		for key, v := range all.All() {
			if name := value.Text(key); !known.Has(name) && !record.Has(name) {
				record.Set(name, v)
			}
		}
	}

	return value.EncodeJSON(record, value.JSONStyle{Compact: true})
}

func fieldsOf[T any](record T) (*value.Dict, error) {
	data, err := json.Marshal(record)
	if err != nil {
		return nil, err
	}

	decoded, err := value.DecodeJSON(data)
	fields, ok := decoded.(*value.Dict)
	if err == nil && !ok {
		err = fmt.Errorf("%T is not a JSON object", record)
	}
	return fields, err
}

// Mirror passes every change of a bucket to a function, in order.
type Mirror[T any] struct {
	bucket *Bucket[T]
	apply  func(Record[T], error)

	mu       sync.Mutex
	applied  uint64
	advanced chan struct{}
}

// Mirror returns a mirror that calls apply, with the zero value and an error for a record that cannot be read.
func (b *Bucket[T]) Mirror(apply func(Record[T], error)) *Mirror[T] {
	return &Mirror[T]{bucket: b, apply: apply, advanced: make(chan struct{})}
}

// Run applies all records, then each change, until ctx ends.
func (m *Mirror[T]) Run(ctx context.Context) error {
	cursor, err := m.bucket.stream.Follow("", 0)
	if err != nil {
		return err
	}
	defer cursor.Close()

	for {
		messages, err := cursor.Next(ctx, time.Hour)
		if err != nil {
			return err
		}

		for _, message := range messages {
			if message.Subject != m.bucket.stream.prefix+markerKey {
				m.apply(m.bucket.decode(message))
			}
		}

		// Wake those who wait in Sync.
		m.mu.Lock()
		m.applied = cursor.after
		close(m.advanced)
		m.advanced = make(chan struct{})
		m.mu.Unlock()
	}
}

// Sync returns once every change made before the call, by any controller, has been applied.
func (m *Mirror[T]) Sync(ctx context.Context) error {
	last, err := m.bucket.stream.Last(ctx, "")
	if err != nil {
		return err
	}

	for {
		m.mu.Lock()
		applied, advanced := m.applied, m.advanced
		m.mu.Unlock()
		if applied >= last.Seq {
			return nil
		}

		select {
		case <-advanced:
		case <-ctx.Done():
			return fmt.Errorf("catching up with %s: %w", m.bucket.stream.name, ctx.Err())
		}
	}
}
