package work_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/brinemesh/brine/controller/internal/meshtest"
	"github.com/brinemesh/brine/controller/internal/work"
	"github.com/brinemesh/brine/internal/protocol/bus"
)

const kind work.Kind = "counting"

const id = "20300101000000000000"

// counter is work that adds one to its state in each turn. A turn lasts until the test or its lease ends it.
type counter struct {
	// end gives a running turn its result.
	end chan error

	mu     sync.Mutex
	log    []string
	claims []*work.Claim
}

func newCounter() *counter { return &counter{end: make(chan error)} }

func (c *counter) note(line string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.log = append(c.log, line)
}

func (c *counter) claim(turn int) *work.Claim {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.claims[turn]
}

// start starts a controller that can count.
func (c *counter) start(m *meshtest.Mesh, name string) *meshtest.Controller {
	controller := m.NewController(name)
	controller.Work.Handle(kind, func(ctx context.Context, claim *work.Claim) error {
		count, err := work.State[int](claim)
		if err != nil {
			return err
		}
		if err := work.Commit(ctx, claim, count+1); err != nil {
			return err
		}

		c.mu.Lock()
		c.claims = append(c.claims, claim)
		c.mu.Unlock()
		c.note(fmt.Sprint(name, " counts ", count+1))
		defer c.note(name + " stops")

		select {
		case err := <-c.end:
			return err
		case <-ctx.Done():
			return ctx.Err()
		}
	})

	controller.Start()
	return controller
}

func (c *counter) expect(t *testing.T, want ...string) {
	t.Helper()
	c.mu.Lock()
	defer c.mu.Unlock()
	if !slices.Equal(c.log, want) {
		t.Fatalf("the turns were %q, want %q", c.log, want)
	}
}

// begin starts the controllers a and b, and the work on a.
func begin(t *testing.T, m *meshtest.Mesh) (c *counter, a, b *meshtest.Controller) {
	c = newCounter()
	a, b = c.start(m, "a"), c.start(m, "b")
	meshtest.Check(t, a.Work.Start(t.Context(), kind, id))
	m.Pass(0)
	return c, a, b
}

func unfinished(t *testing.T, c *meshtest.Controller) map[string]bus.Record[work.Record] {
	t.Helper()
	records, err := c.Work.Unfinished(t.Context())
	meshtest.Check(t, err)
	return records
}

func store(t *testing.T, m *meshtest.Mesh, record work.Record) {
	t.Helper()
	_, err := bus.OpenBucket[work.Record](m.Store, bus.Work).
		Put(t.Context(), bus.Record[work.Record]{Key: id, Value: record})
	meshtest.Check(t, err)
}

func TestWorkStaysWithALivingOwnerAndEndsOnce(t *testing.T) {
	meshtest.Run(t, func(t *testing.T, m *meshtest.Mesh) {
		c, a, b := begin(t, m)
		meshtest.Check(t, a.Work.Start(t.Context(), kind, id))
		m.Pass(2 * meshtest.Takeover)
		c.expect(t, "a counts 1")

		c.end <- nil
		m.Pass(meshtest.Takeover)
		c.expect(t, "a counts 1", "a stops")
		if left := unfinished(t, b); len(left) > 0 {
			t.Errorf("finished work is still on record: %v", left)
		}
		if err := b.Work.Resume(t.Context(), id); bus.CodeOf(err) != bus.NotFound {
			t.Errorf("resuming finished work gave %v", err)
		}
	})
}

func TestAnOwnerThatIsCutOffStopsBeforeItsSuccessorResumes(t *testing.T) {
	meshtest.Run(t, func(t *testing.T, m *meshtest.Mesh) {
		c, a, _ := begin(t, m)
		a.CutOff()
		m.Pass(meshtest.Takeover)
		c.expect(t, "a counts 1", "a stops", "b counts 2")

		first, second := c.claim(0), c.claim(1)
		if second.Term() <= first.Term() || !second.Created().Equal(first.Created()) {
			t.Errorf("term %d of %v follows term %d of %v", second.Term(), second.Created(), first.Term(), first.Created())
		}
		if err := a.Work.Start(t.Context(), kind, "other"); bus.CodeOf(err) != bus.Unavailable {
			t.Errorf("starting work without a lease gave %v", err)
		}
	})
}

func TestOnlyOneOfSeveralControllersAdopts(t *testing.T) {
	meshtest.Run(t, func(t *testing.T, m *meshtest.Mesh) {
		c, a, b := begin(t, m)
		c.start(m, "c")
		c.start(m, "d")
		a.Crash()
		m.Pass(2 * meshtest.Takeover)
		c.expect(t, "a counts 1", "a stops", unfinished(t, b)[id].Value.Owner+" counts 2")
	})
}

func TestNobodyWaitsForTheLeaseOfAControllerThatHasStopped(t *testing.T) {
	meshtest.Run(t, func(t *testing.T, m *meshtest.Mesh) {
		c, a, _ := begin(t, m)
		a.Stop()
		m.Pass(2 * time.Second)
		c.expect(t, "a counts 1", "a stops", "b counts 2")
	})
}

func TestARestartedControllerResumesItsOwnWorkAtOnce(t *testing.T) {
	meshtest.Run(t, func(t *testing.T, m *meshtest.Mesh) {
		c, a, _ := begin(t, m)
		a.Crash()
		c.start(m, "a")
		m.Pass(time.Second)
		c.expect(t, "a counts 1", "a stops", "a counts 2")
	})
}

func TestWorkThatFailsIsTakenUpAgain(t *testing.T) {
	meshtest.Run(t, func(t *testing.T, m *meshtest.Mesh) {
		c, _, _ := begin(t, m)
		c.end <- errors.New("the store is away")
		m.Pass(time.Second)
		c.expect(t, "a counts 1", "a stops", "a counts 2")
	})
}

func TestADeposedOwnerCanNeitherCommitNorFinish(t *testing.T) {
	meshtest.Run(t, func(t *testing.T, m *meshtest.Mesh) {
		c, _, b := begin(t, m)
		meshtest.Check(t, b.Work.Resume(t.Context(), id))
		m.Pass(0)

		deposed := c.claim(0)
		if err := work.Commit(t.Context(), deposed, 100); bus.CodeOf(err) != bus.Conflict {
			t.Errorf("a commit gave %v", err)
		}
		if err := work.CommitWithRetry(t.Context(), deposed, 100); bus.CodeOf(err) != bus.Conflict {
			t.Errorf("a repeated commit gave %v", err)
		}

		// The turn that has waited longest gets this.
		c.end <- nil
		m.Pass(meshtest.Takeover)
		c.expect(t, "a counts 1", "b counts 2", "a stops")
		if record := unfinished(t, b)[id].Value; record.Owner != "b" || string(record.State) != "2" {
			t.Errorf("the work is %q's, with the state %s", record.Owner, record.State)
		}
	})
}

func TestARepeatedCommitOutlastsALostAnswer(t *testing.T) {
	meshtest.Run(t, func(t *testing.T, m *meshtest.Mesh) {
		c, _, b := begin(t, m)

		// The store has taken a write of which the claim has not heard.
		unheard := *c.claim(0)
		meshtest.Check(t, work.Commit(t.Context(), &unheard, 5))

		meshtest.Check(t, work.CommitWithRetry(t.Context(), c.claim(0), 6))
		if state := unfinished(t, b)[id].Value.State; string(state) != "6" {
			t.Errorf("the state is %s", state)
		}
	})
}

func TestRestoredWorkWaitsUntilItIsResumed(t *testing.T) {
	meshtest.Run(t, func(t *testing.T, m *meshtest.Mesh) {
		store(t, m, work.Record{Kind: kind, Owner: "gone", Paused: true, Restored: true, State: []byte("7")})
		c := newCounter()
		a := c.start(m, "a")
		m.Pass(meshtest.Takeover)
		c.expect(t)

		meshtest.Check(t, a.Work.Resume(t.Context(), id))
		m.Pass(0)
		c.expect(t, "a counts 8")
		if !c.claim(0).Restored() {
			t.Error("the handler is not told that its state may be old")
		}
	})
}

func TestWorkOfAnUnknownKindIsLeftToAControllerThatKnowsIt(t *testing.T) {
	meshtest.Run(t, func(t *testing.T, m *meshtest.Mesh) {
		store(t, m, work.Record{Kind: kind, Owner: "gone"})
		older := m.Controller("older")
		m.Pass(meshtest.Takeover)

		err := older.Work.Resume(t.Context(), id)
		if _, unsupported := errors.AsType[*bus.UnsupportedError](err); !unsupported {
			t.Errorf("resuming it gave %v", err)
		}
		if owner := unfinished(t, older)[id].Value.Owner; owner != "gone" {
			t.Errorf("the work is now %q's", owner)
		}

		c := newCounter()
		c.start(m, "newer")
		m.Pass(time.Second)
		c.expect(t, "newer counts 1")
	})
}
