package jobs

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/brinemesh/brine/internal/protocol/bus"
)

// heldOrigin answers each read with one job, once it is released.
type heldOrigin struct {
	origin
	release chan struct{}
	reads   atomic.Int32
}

func (o *heldOrigin) next(ctx context.Context, id ID, _ uint64) (bus.Message, error) {
	o.reads.Add(1)
	select {
	case <-o.release:
		return bus.Message{Data: bus.Encode([]Entry{{Kind: KindJob, JID: id, Data: bus.Encode(&Job{ID: id})}})}, nil
	case <-ctx.Done():
		return bus.Message{}, ctx.Err()
	}
}

func TestACallerThatGivesUpOnAJobFailsNoOther(t *testing.T) {
	for quitter, name := range []string{"the one that began the read", "one that joined it"} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) { giveUpOnASharedRead(t, quitter) })
		})
	}
}

func giveUpOnASharedRead(t *testing.T, quitter int) {
	const id ID = "20260102030405060708"
	held := &heldOrigin{release: make(chan struct{})}
	ledger := &Ledger{origin: held, recent: map[ID]cachedJob{}}

	var cancels [2]context.CancelFunc
	var answers [2]chan error
	for i := range answers {
		ctx, cancel := context.WithCancel(t.Context())
		cancels[i], answers[i] = cancel, make(chan error, 1)
		go func() {
			job, err := ledger.Job(ctx, id)
			if err == nil && job.ID != id {
				err = fmt.Errorf("got the job %q", job.ID)
			}
			answers[i] <- err
		}()
		synctest.Wait()
	}

	cancels[quitter]()
	if err := <-answers[quitter]; !errors.Is(err, context.Canceled) {
		t.Errorf("the caller that gave up got %v", err)
	}

	close(held.release)
	if err := <-answers[1-quitter]; err != nil {
		t.Errorf("the other caller got %v", err)
	}
	if reads := held.reads.Load(); reads != 1 {
		t.Errorf("the job was read %d times", reads)
	}
}
