package bus_test

import (
	"bytes"
	"crypto/rand"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/rs/zerolog"

	"github.com/brinemesh/brine/internal/protocol/bus"
	"github.com/brinemesh/brine/internal/protocol/server"
	"github.com/brinemesh/brine/internal/protocol/trust"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// begun is a store that holds the first two thirds of some data, as two chunks of the draft "d".
type begun struct {
	t     *testing.T
	blobs *bus.Blobs
	data  []byte
}

const third = 100_000

func newStore(t *testing.T) (*bus.Store, *nats.Conn) {
	secret := trust.NewSecret()
	embedded := must(server.Start(t.Context(), server.Config{
		Name: "test", Host: "127.0.0.1", Port: -1, Private: true, StoreDir: t.TempDir(), Secrets: []trust.Secret{secret},
	}, nil, zerolog.Nop()))
	t.Cleanup(embedded.Stop)

	conn := must(bus.DialInProcess(embedded, "test", secret.User(trust.RoleStore)))
	t.Cleanup(conn.Close)
	store := must(bus.NewStore(conn))
	check(t, store.Ensure(t.Context(), 1))
	return store, conn
}

func begin(t *testing.T) begun {
	t.Parallel()
	store, _ := newStore(t)

	b := begun{t, store.Blobs, make([]byte, 3*third)}
	_, _ = rand.Read(b.data)
	draft := b.blobs.NewDraft("d")
	for i := range 2 {
		check(t, draft.Add(t.Context(), b.data[i*third:][:third]))
		check(t, draft.Save(t.Context()))
	}
	return b
}

// resume opens the draft, which must hold so many bytes, and adds the rest.
func (b begun) resume(held int) *bus.Draft {
	b.t.Helper()
	draft := must(b.blobs.OpenDraft(b.t.Context(), "d"))
	if draft.Size() != held {
		b.t.Fatalf("the draft holds %d bytes, want %d", draft.Size(), held)
	}
	check(b.t, draft.Add(b.t.Context(), b.data[held:]))
	return draft
}

func (b begun) expectStoredOnce() {
	b.t.Helper()
	if !bytes.Equal(must(b.blobs.Get(b.t.Context(), "d")), b.data) {
		b.t.Error("the blob is not what was written")
	}
	if size := must(b.blobs.Size(b.t.Context())); size > 3*third+third/10 {
		b.t.Errorf("%d bytes take %d", len(b.data), size)
	}
}

func TestOfTwoWritersOfADraftOneFails(t *testing.T) {
	b := begin(t)
	first, second := b.resume(2*third), b.resume(2*third)

	check(t, first.Finish(t.Context()))
	if second.Finish(t.Context()) == nil {
		t.Error("both have finished it")
	}
	check(t, b.resume(3*third).Finish(t.Context()))
	b.expectStoredOnce()
}

func TestAnOldDraftOutlastsASweepOfItsFirstChunks(t *testing.T) {
	b := begin(t)
	position := must(b.blobs.Position(t.Context()))

	draft := b.resume(2 * third)
	draft.Age()
	check(t, draft.Finish(t.Context()))
	b.expectStoredOnce()

	check(t, b.blobs.Sweep(t.Context(), position, nil))
	b.expectStoredOnce()
}

func TestADraftThatLostItsFirstChunkStartsAgain(t *testing.T) {
	b := begin(t)
	draft := b.resume(2 * third)
	check(t, b.blobs.Sweep(t.Context(), 1, nil))

	if draft.Finish(t.Context()) == nil {
		t.Error("it was finished without that chunk")
	}
	check(t, b.resume(0).Finish(t.Context()))
	b.expectStoredOnce()
}
