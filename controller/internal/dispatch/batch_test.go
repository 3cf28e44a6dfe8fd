package dispatch_test

import (
	"strings"
	"testing"
	"time"

	"github.com/brinemesh/brine/controller/internal/meshtest"
	"github.com/brinemesh/brine/internal/protocol/bus"
	"github.com/brinemesh/brine/internal/protocol/jobs"
)

// rollout is a batch over the agents w, x, y and z.
type rollout struct {
	t          *testing.T
	id         jobs.ID
	owner      *meshtest.Controller
	w, x, y, z *meshtest.Agent
}

func startRollout(t *testing.T, m *meshtest.Mesh, batch jobs.Batch) *rollout {
	r := &rollout{t: t, owner: m.Controller("a"), w: m.Agent("w"), x: m.Agent("x"), y: m.Agent("y"), z: m.Agent("z")}
	request := meshtest.Request("*")
	request.Batch = &batch
	r.id = r.owner.Submit(request)
	return r
}

// expectStarted compares the ids of the agents that have been sent the job, once for each order.
func (r *rollout) expectStarted(want string) {
	r.t.Helper()
	var got strings.Builder
	for _, agent := range []*meshtest.Agent{r.w, r.x, r.y, r.z} {
		for _, order := range agent.Orders(r.id) {
			if order.Action == bus.Run {
				got.WriteString(agent.ID)
			}
		}
	}

	if got.String() != want {
		r.t.Fatalf("the job has gone to %q, want %q", &got, want)
	}
}

func TestABatchKeepsItsWindowThroughATakeover(t *testing.T) {
	meshtest.Run(t, func(t *testing.T, m *meshtest.Mesh) {
		r := startRollout(t, m, jobs.Batch{Size: "2"})
		m.Controller("b")
		r.expectStarted("wx")
		r.x.Finish(r.id, 0)
		r.expectStarted("wxy")

		r.owner.Crash()
		m.Pass(meshtest.Takeover)
		r.expectStarted("wxy")

		r.w.Finish(r.id, 0)
		r.expectStarted("wxyz")
		r.y.Finish(r.id, 0)
		r.z.Finish(r.id, 0)
		expectOutcomes(t, m.AwaitDone(r.id), "w:returned x:returned y:returned z:returned")
	})
}

func TestACanaryGoesAlone(t *testing.T) {
	for retcode, started := range []string{"wxyz", "w"} {
		meshtest.Run(t, func(t *testing.T, m *meshtest.Mesh) {
			r := startRollout(t, m, jobs.Batch{Size: "100%", Canary: 1})
			m.Pass(5 * time.Second)
			r.expectStarted("w")

			r.w.Finish(r.id, retcode)
			m.Pass(5 * time.Second)
			r.expectStarted(started)
		})
	}
}

func TestABatchStopsAfterTooManyFailures(t *testing.T) {
	meshtest.Run(t, func(t *testing.T, m *meshtest.Mesh) {
		r := startRollout(t, m, jobs.Batch{Size: "1", MaxFailures: "1"})
		r.w.Finish(r.id, 1)
		r.x.Finish(r.id, 1)

		expectOutcomes(t, m.AwaitDone(r.id), "w:returned x:returned y:cancelled z:cancelled")
		r.expectStarted("wx")
	})
}

func TestASlotStaysEmptyForTheWait(t *testing.T) {
	meshtest.Run(t, func(t *testing.T, m *meshtest.Mesh) {
		r := startRollout(t, m, jobs.Batch{Size: "1", Wait: 10 * time.Second})
		r.w.Finish(r.id, 0)
		m.Pass(8 * time.Second)
		r.expectStarted("w")
		m.Pass(3 * time.Second)
		r.expectStarted("wx")
	})
}

func TestAPauseOutlastsATakeover(t *testing.T) {
	meshtest.Run(t, func(t *testing.T, m *meshtest.Mesh) {
		r := startRollout(t, m, jobs.Batch{Size: "1"})
		b := m.Controller("b")
		meshtest.Check(t, b.Dispatch.Pause(t.Context(), jobs.Intervention{ID: r.id}))
		r.w.Finish(r.id, 0)
		r.owner.Crash()
		m.Pass(meshtest.Takeover)
		r.expectStarted("w")

		meshtest.Check(t, b.Dispatch.Resume(t.Context(), jobs.Intervention{ID: r.id}))
		m.Pass(time.Second)
		r.expectStarted("wx")
	})
}

func TestALostAgentKeepsItsSlotUnlessTheBatchSkipsIt(t *testing.T) {
	for skip, started := range map[bool]string{false: "w", true: "wx"} {
		meshtest.Run(t, func(t *testing.T, m *meshtest.Mesh) {
			r := startRollout(t, m, jobs.Batch{Size: "1", SkipLost: skip})
			r.w.Disconnect()
			m.Pass(meshtest.LostAfter + 2*time.Second)

			report := m.Report(r.id)
			expectOutcomes(t, report, "w:lost x:pending y:pending z:pending")
			r.expectStarted(started)
			if state := report.Batch(); state.Stalled == skip {
				t.Errorf("with SkipLost %v, the batch stands at %+v", skip, state)
			}
		})
	}
}
