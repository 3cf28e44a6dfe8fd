package bus_test

import (
	"io"
	"strings"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/brinemesh/brine/internal/host/testenv"
	"github.com/brinemesh/brine/internal/protocol/bus"
)

// onRead is an empty reader that acts when it is read.
type onRead func()

func (act onRead) Read([]byte) (int, error) {
	act()
	return 0, io.EOF
}

func TestAnUploadThatIsNeverConfirmedFails(t *testing.T) {
	testenv.Slow(t)

	t.Parallel()
	store, conn := newStore(t)

	// A leader that has frozen still listens, and answers nothing.
	fallSilent := onRead(func() {
		check(t, must(jetstream.New(conn)).DeleteStream(t.Context(), "OBJ_brine_trees"))
		must(conn.SubscribeSync("$O.brine_trees.>"))
	})

	err := store.Trees.PutAs(t.Context(), "name", io.MultiReader(fallSilent, strings.NewReader("text")))
	if bus.CodeOf(err) != bus.Unknown || !strings.Contains(err.Error(), "did not confirm an upload") {
		t.Errorf("got %v", err)
	}
}
