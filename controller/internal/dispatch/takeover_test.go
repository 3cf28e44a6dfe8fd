package dispatch_test

import (
	"sync/atomic"
	"testing"
	"time"

	"github.com/brinemesh/brine/controller/internal/clock"
	"github.com/brinemesh/brine/controller/internal/meshtest"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/protocol/bus"
	"github.com/brinemesh/brine/internal/protocol/jobs"
)

func TestASuccessorSendsAJobOnlyWhereItHasNotArrived(t *testing.T) {
	meshtest.Run(t, func(t *testing.T, m *meshtest.Mesh) {
		a := m.Controller("a")
		m.Controller("b")
		away, busy, done, during := m.Agent("away"), m.Agent("busy"), m.Agent("done"), m.Agent("during")
		away.Disconnect()
		request := meshtest.Request("*")
		request.QueueFor = time.Hour
		id := a.Submit(request)
		done.Finish(id, 0)

		// One agent returns, and one comes back, while the job has no owner.
		a.Crash()
		during.Finish(id, 0)
		meshtest.Check(t, away.Connect())
		m.Pass(meshtest.Takeover)

		away.Finish(id, 0)
		busy.Finish(id, 0)
		expectOutcomes(t, m.AwaitDone(id), "away:returned busy:returned done:returned during:returned")
		for _, agent := range []*meshtest.Agent{away, busy, done, during} {
			expectOrders(t, agent, id, bus.Run)
		}
		if ends := len(m.Entries(jobs.KindDone)); ends != 1 {
			t.Errorf("the job has ended %d times", ends)
		}
	})
}

func TestASuccessorTellsNeverSentFromPerhapsSent(t *testing.T) {
	meshtest.Run(t, func(t *testing.T, m *meshtest.Mesh) {
		a := m.Controller("a")
		m.Controller("b")
		never, perhaps := m.Agent("never"), m.Agent("perhaps")
		never.Disconnect()
		perhaps.Disconnect()
		request := meshtest.Request("*")
		request.QueueFor = 10 * time.Second
		id := a.Submit(request)

		meshtest.Check(t, perhaps.Connect())
		m.Pass(time.Second)
		expectOrders(t, perhaps, id, bus.Run)
		perhaps.Disconnect()
		a.Crash()

		expectOutcomes(t, m.AwaitDone(id), "never:undelivered perhaps:lost")
	})
}

func TestARunnerThatATakeoverCutsOffRunsAgainOnlyIfItReads(t *testing.T) {
	meshtest.Run(t, func(t *testing.T, m *meshtest.Mesh) {
		var reads, writes atomic.Int32
		hangsAtFirst := func(starts *atomic.Int32) function.Handler {
			return function.Plain(func(c *function.Call) (value.Value, error) {
				if starts.Add(1) == 1 {
					<-c.Ctx.Done()
				}
				return value.True, c.Ctx.Err()
			})
		}
		m.Runners = []function.Function{
			{Name: "test.read", ReadOnly: true, Run: hangsAtFirst(&reads)},
			{Name: "test.write", Run: hangsAtFirst(&writes)},
		}
		a := m.Controller("a")
		m.Controller("b")
		read := a.Submit(jobs.Request{Runner: true, Calls: []jobs.Call{{Function: "test.read"}}})
		write := a.Submit(jobs.Request{Runner: true, Calls: []jobs.Call{{Function: "test.write"}}})

		a.Crash()
		expectOutcomes(t, m.AwaitDone(read), "a_master:returned")
		expectOutcomes(t, m.AwaitDone(write), "a_master:lost")
		if reads.Load() != 2 || writes.Load() != 1 {
			t.Errorf("the reader started %d times, and the writer %d", reads.Load(), writes.Load())
		}
	})
}

// A controller stores a job's work first, and may die before it has stored the job.
func TestWorkWhoseJobNeverCameIsGivenUpForGood(t *testing.T) {
	meshtest.Run(t, func(t *testing.T, m *meshtest.Mesh) {
		a, b := m.Controller("a"), m.Controller("b")
		web := m.Agent("web")
		id := clock.NewID()
		meshtest.Check(t, a.Work.Start(t.Context(), "job", string(id)))
		a.Crash()

		m.Await("the work to end", func() bool {
			unfinished, err := b.Work.Unfinished(t.Context())
			return err == nil && len(unfinished) == 0
		})
		err := b.Dispatch.Submit(t.Context(), jobs.Submission{ID: id, Nonce: "n", Request: meshtest.Request("web")})
		if bus.CodeOf(err) != bus.Conflict {
			t.Errorf("a late submission gave %v", err)
		}

		m.Pass(time.Second)
		expectOrders(t, web, id)
	})
}
