package bus

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"io"
	"sync"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

// BlobTimeout bounds the writing of one blob, and so how much older it is than the message that names it.
const BlobTimeout = 10 * time.Minute

// Blobs is an object store, for what is too large for a message. A blob never changes.
type Blobs struct {
	js     jetstream.JetStream
	bucket string
	stream *Stream

	mu      sync.Mutex
	objects jetstream.ObjectStore

	uploads uploads
}

func (b *Blobs) open(ctx context.Context) (_ jetstream.ObjectStore, err error) {
	b.mu.Lock()
	defer b.mu.Unlock()

	if b.objects == nil {
		ctx, cancel := context.WithTimeout(ctx, StoreTimeout)
		defer cancel()
		b.objects, err = b.js.ObjectStore(ctx, b.bucket)
	}
	return b.objects, err
}

// Put stores a blob and returns its name.
func (b *Blobs) Put(ctx context.Context, data io.Reader) (string, error) {
	name := rand.Text()
	return name, b.PutAs(ctx, name, data)
}

// PutAs stores a blob under a name that is derived from what it holds.
func (b *Blobs) PutAs(ctx context.Context, name string, data io.Reader) error {
	objects, err := b.open(ctx)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, BlobTimeout)
	defer cancel()

	meta := jetstream.ObjectMeta{Name: name, Opts: &jetstream.ObjectMetaOptions{ChunkSize: ChunkSize}}
	return b.uploads.watch(ctx, data, func(ctx context.Context, data io.Reader) error {
		_, err := objects.Put(ctx, meta, data)
		return err
	})
}

// Prune deletes the blobs that were stored up to a position, except those for which keep is true.
func (b *Blobs) Prune(ctx context.Context, through uint64, keep func(name string) bool) error {
	return b.stream.Scan(ctx, b.stream.prefix+"M.>", 0, func(meta Message) error {
		var info jetstream.ObjectInfo
		if meta.Seq > through || json.Unmarshal(meta.Data, &info) != nil || keep(info.Name) {
			return nil
		}
		return b.remove(ctx, meta, info)
	})
}

func (b *Blobs) remove(ctx context.Context, meta Message, info jetstream.ObjectInfo) error {
	chunksErr := b.stream.Trim(ctx, b.stream.prefix+"C."+info.NUID, meta.Seq)
	metaErr := b.stream.Trim(ctx, meta.Subject, meta.Seq)
	return errors.Join(chunksErr, metaErr)
}

// Remove deletes a blob, or fails with NotFound.
func (b *Blobs) Remove(ctx context.Context, name string) error {
	meta, info, err := b.find(ctx, name)
	if err != nil {
		return err
	}
	return b.remove(ctx, meta, info)
}

func (b *Blobs) find(ctx context.Context, name string) (meta Message, info jetstream.ObjectInfo, err error) {
	meta, err = b.stream.Last(ctx, b.stream.prefix+"M."+base64.URLEncoding.EncodeToString([]byte(name)))
	if err == nil && (meta.Seq == 0 || json.Unmarshal(meta.Data, &info) != nil) {
		err = Errorf(NotFound, "the data of %s is no longer stored", name)
	}
	return meta, info, err
}

// Get returns a blob, or fails with NotFound.
func (b *Blobs) Get(ctx context.Context, name string) ([]byte, error) {
	_, info, err := b.find(ctx, name)
	if err != nil {
		return nil, err
	}

	// The object store's own Get would create a consumer.
	data := make([]byte, 0, info.Size)
	err = b.stream.Scan(ctx, b.stream.prefix+"C."+info.NUID, 0, func(m Message) error {
		data = append(data, m.Data...)
		return nil
	})
	if err != nil {
		return nil, err
	}

	digest := sha256.New()
	digest.Write(data)
	if jetstream.GetObjectDigestValue(digest) != info.Digest {
		return nil, Errorf(NotFound, "the data of %s is no longer whole", name)
	}
	return data, nil
}

// Erase is Remove, and overwrites the blob's bytes as Stream.Erase does.
func (b *Blobs) Erase(ctx context.Context, name string) error {
	meta, info, err := b.find(ctx, name)
	if err != nil {
		return err
	}

	err = b.stream.Scan(ctx, b.stream.prefix+"C."+info.NUID, 0, func(chunk Message) error {
		return b.stream.Erase(ctx, chunk.Seq)
	})
	if err != nil {
		return err
	}
	return b.remove(ctx, meta, info)
}

// Position returns how far the blobs' stream goes, for Prune and Sweep. It is zero if that holds nothing.
func (b *Blobs) Position(ctx context.Context) (uint64, error) {
	info, err := b.stream.Info(ctx)
	if err != nil || info.State.Msgs == 0 {
		return 0, err
	}
	return info.State.LastSeq, nil
}

var errSwept = errors.New("the sweep has reached its end")

// Sweep deletes all that was stored up to a position, whole blobs or not, except the blobs in keep.
func (b *Blobs) Sweep(ctx context.Context, through uint64, keep []string) error {
	if len(keep) == 0 {
		return b.stream.Trim(ctx, "", through)
	}

	// settled holds the subjects to leave alone: those that are kept, and then those that are already trimmed.
	settled := map[string]bool{}
	for _, name := range keep {
		meta, info, err := b.find(ctx, name)
		if err != nil && CodeOf(err) != NotFound {
			return err
		}
		settled[meta.Subject], settled[b.stream.prefix+"C."+info.NUID] = true, true
	}

	err := b.stream.Scan(ctx, "", 0, func(m Message) error {
		switch {
		case m.Seq > through:
			return errSwept
		case settled[m.Subject]:
			return nil
		}
		settled[m.Subject] = true
		return b.stream.Trim(ctx, m.Subject, through)
	})
	if errors.Is(err, errSwept) {
		return nil
	}
	return err
}

// Size returns the bytes that all blobs take.
func (b *Blobs) Size(ctx context.Context) (uint64, error) {
	info, err := b.stream.Info(ctx)
	return info.State.Bytes, err
}
