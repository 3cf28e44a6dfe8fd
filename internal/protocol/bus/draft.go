package bus

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"hash"
	"math"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

const (
	// saveInterval is how much of a slow transfer is lost with its controller.
	saveInterval = 2 * time.Second
	// offsetHeader says where in a draft a chunk belongs, which shows if the history has trimmed those before it.
	offsetHeader = "Brine-Offset"
)

var errDraftTrimmed = Errorf(Unavailable, "the first part of the data has left the store")

// Draft is a blob that is being written, which any controller can go on with. Its chunks are the
// blob's own, so nothing is written twice, and the history sweeps up one that is abandoned.
// Of two writers at once, one fails. A Draft is for one goroutine.
type Draft struct {
	blobs *Blobs
	name  string
	// finished describes the blob, if that exists already.
	finished *jetstream.ObjectInfo

	// The stored chunks lie between these sequences.
	first, last uint64
	chunks      uint32
	stored      int
	sum         hash.Hash

	unsaved []byte
	saved   time.Time
	// renewAfter is the age from which Finish writes the blob again.
	renewAfter time.Duration
}

// NewDraft returns an empty draft. Its name must be one token, and be derived from what it is to hold.
func (b *Blobs) NewDraft(name string) *Draft {
	return &Draft{blobs: b, name: name, sum: sha256.New(), saved: time.Now(), renewAfter: BlobTimeout / 2}
}

// OpenDraft is NewDraft, with whatever has been stored under the name.
func (b *Blobs) OpenDraft(ctx context.Context, name string) (*Draft, error) {
	d := b.NewDraft(name)
	_, info, err := b.find(ctx, name)
	if err == nil {
		d.finished, d.stored = &info, int(info.Size) //nolint:gosec // it was an int when it was written
		return d, nil
	}
	if CodeOf(err) != NotFound {
		return nil, err
	}

	// No blob has the name yet, but an earlier writer may have stored some chunks.
	err = b.stream.Scan(ctx, d.subject(), 0, func(chunk Message) error {
		if chunk.Header.Get(offsetHeader) != strconv.Itoa(d.stored) {
			return errDraftTrimmed
		}
		d.count(chunk.Seq, chunk.Data)
		return nil
	})
	if errors.Is(err, errDraftTrimmed) {
		return b.NewDraft(name), d.discard(ctx)
	}
	return d, err
}

func (d *Draft) subject() string {
	if d.finished != nil {
		return d.blobs.stream.prefix + "C." + d.finished.NUID
	}
	return d.blobs.stream.prefix + "C." + d.name
}

func (d *Draft) count(seq uint64, chunk []byte) {
	if d.chunks == 0 {
		d.first = seq
	}
	d.last = seq
	d.chunks++
	d.stored += len(chunk)
	d.sum.Write(chunk)
}

func (d *Draft) discard(ctx context.Context) error {
	return d.blobs.stream.Trim(ctx, d.subject(), math.MaxInt64)
}

// Size returns how many bytes it holds.
func (d *Draft) Size() int { return d.stored + len(d.unsaved) }

// Add appends data. It is stored once there is a chunk of it, or it has waited for a moment.
func (d *Draft) Add(ctx context.Context, data []byte) error {
	d.unsaved = append(d.unsaved, data...)
	if time.Since(d.saved) > saveInterval {
		return d.Save(ctx)
	}
	return d.saveDownTo(ctx, ChunkSize-1)
}

// Save stores all that has been added.
func (d *Draft) Save(ctx context.Context) error { return d.saveDownTo(ctx, 0) }

func (d *Draft) saveDownTo(ctx context.Context, left int) error {
	for len(d.unsaved) > left {
		chunk := d.unsaved[:min(len(d.unsaved), ChunkSize)]
		msg := &nats.Msg{Subject: d.subject(), Data: chunk, Header: nats.Header{offsetHeader: {strconv.Itoa(d.stored)}}}
		seq, err := d.publish(ctx, msg, jetstream.WithExpectLastSequencePerSubject(d.last))
		if err != nil {
			return err
		}

		d.count(seq, chunk)
		d.unsaved = d.unsaved[:copy(d.unsaved, d.unsaved[len(chunk):])]
		d.saved = time.Now()
	}

	return nil
}

func (d *Draft) publish(ctx context.Context, msg *nats.Msg, options ...jetstream.PublishOpt) (uint64, error) {
	ctx, cancel := context.WithTimeout(ctx, 2*StoreTimeout)
	defer cancel()

	ack, err := d.blobs.js.PublishMsg(ctx, msg, options...)
	if err != nil {
		return 0, fmt.Errorf("the store did not take a part of the data: %w", err)
	}
	return ack.Sequence, nil
}

// Take returns the data, and removes it from the store. It is for data that is too small to be a blob.
func (d *Draft) Take(ctx context.Context) ([]byte, error) {
	if d.stored == 0 {
		return d.unsaved, nil
	}

	var data []byte
	err := d.blobs.stream.Scan(ctx, d.subject(), 0, func(chunk Message) error {
		data = append(data, chunk.Data...)
		return nil
	})
	if err != nil {
		return nil, err
	}
	if len(data) != d.stored {
		return nil, Errorf(Unavailable, "the store has %d of the %d bytes that it took", len(data), d.stored)
	}
	return append(data, d.unsaved...), d.discard(ctx)
}

// Finish makes it a blob, which is then no older than BlobTimeout allows for a message that names it now.
func (d *Draft) Finish(ctx context.Context) error {
	if err := d.Save(ctx); err != nil {
		return err
	}

	first, err := d.blobs.stream.Next(ctx, d.subject(), 1)
	if err != nil {
		return err
	}
	if d.finished == nil {
		// The history may have swept up the first chunks of a slow transfer.
		if first.Seq != d.first {
			return errors.Join(errDraftTrimmed, d.discard(ctx))
		}
		if err := d.describe(ctx); err != nil {
			return err
		}
	}

	if time.Since(first.Time) < d.renewAfter {
		return nil
	}
	return d.renew(ctx)
}

// describe stores the message that makes chunks an object.
func (d *Draft) describe(ctx context.Context) error {
	info, err := json.Marshal(jetstream.ObjectInfo{
		ObjectMeta: jetstream.ObjectMeta{Name: d.name, Opts: &jetstream.ObjectMetaOptions{ChunkSize: ChunkSize}},
		Bucket:     d.blobs.bucket, NUID: d.name, Chunks: d.chunks, Digest: jetstream.GetObjectDigestValue(d.sum),
		Size: uint64(d.stored), //nolint:gosec // it is never negative
	})
	if err != nil {
		return err
	}

	_, err = d.publish(ctx, &nats.Msg{
		Subject: d.blobs.stream.prefix + "M." + base64.URLEncoding.EncodeToString([]byte(d.name)),
		Data:    info, Header: nats.Header{jetstream.MsgRollup: {jetstream.MsgRollupSubject}},
	})
	return err
}

// renew writes the blob again in place of its old chunks, which the history may take for abandoned ones.
func (d *Draft) renew(ctx context.Context) error {
	data, err := d.blobs.Get(ctx, d.name)
	if CodeOf(err) == NotFound {
		return errors.Join(errDraftTrimmed, d.blobs.Remove(ctx, d.name))
	}
	if err != nil {
		return err
	}
	return d.blobs.PutAs(ctx, d.name, bytes.NewReader(data))
}
