package dispatch_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/brinemesh/brine/controller/internal/clock"
	"github.com/brinemesh/brine/controller/internal/meshtest"
	"github.com/brinemesh/brine/internal/protocol/bus"
	"github.com/brinemesh/brine/internal/protocol/jobs"
)

func TestAJobGoesOnceToEachTargetHoweverLongItRuns(t *testing.T) {
	meshtest.Run(t, func(t *testing.T, m *meshtest.Mesh) {
		c := m.Controller("a")
		web1, web2, db := m.Agent("web1"), m.Agent("web2"), m.Agent("db")
		id := c.Submit(meshtest.Request("web*"))

		web1.Finish(id, 0)
		m.Pass(2 * meshtest.LostAfter)
		expectOutcomes(t, m.Report(id), "web1:returned web2:pending")

		web2.Finish(id, 0)
		expectOutcomes(t, m.AwaitDone(id), "web1:returned web2:returned")
		expectOrders(t, web1, id, bus.Run)
		expectOrders(t, web2, id, bus.Run)
		expectOrders(t, db, id)
	})
}

func TestJobsThatAreSubmittedInTurnArriveInTurn(t *testing.T) {
	meshtest.Run(t, func(t *testing.T, m *meshtest.Mesh) {
		c := m.Controller("a")
		web := m.Agent("web")

		var ids []jobs.ID
		for range 20 {
			submission := jobs.Submission{ID: clock.NewID(), Nonce: "n", Request: meshtest.Request("web")}
			meshtest.Check(t, c.Dispatch.Submit(t.Context(), submission))
			ids = append(ids, submission.ID)
		}

		m.Pass(0)
		if got := web.Taken(); !slices.Equal(got, ids) {
			t.Errorf("the jobs came as %v, want %v", got, ids)
		}
	})
}

func TestARepeatedSubmissionIsTheSameJobOnAnyController(t *testing.T) {
	meshtest.Run(t, func(t *testing.T, m *meshtest.Mesh) {
		a, b := m.Controller("a"), m.Controller("b")
		web := m.Agent("web")
		submission := jobs.Submission{ID: clock.NewID(), Nonce: "mine", Request: meshtest.Request("web")}
		for _, c := range []*meshtest.Controller{a, a, b} {
			meshtest.Check(t, c.Dispatch.Submit(t.Context(), submission))
			m.Pass(time.Second)
		}

		submission.Nonce = "another client's"
		if err := b.Dispatch.Submit(t.Context(), submission); bus.CodeOf(err) != bus.Conflict {
			t.Errorf("another submission under the id gave %v", err)
		}

		web.Finish(submission.ID, 0)
		expectOutcomes(t, m.AwaitDone(submission.ID), "web:returned")
		expectOrders(t, web, submission.ID, bus.Run)
		if stored := len(m.Entries(jobs.KindJob)); stored != 1 {
			t.Errorf("%d jobs are stored", stored)
		}
	})
}

func TestWhatCannotBeAJobLeavesNothingBehind(t *testing.T) {
	meshtest.Run(t, func(t *testing.T, m *meshtest.Mesh) {
		c := m.Controller("a")
		m.Agent("web")
		tooLarge := meshtest.Request("web")
		tooLarge.Metadata = make([]byte, jobs.MaxArguments+1)
		noRunner := jobs.Request{Runner: true, Calls: []jobs.Call{{Function: "no.such"}}}

		for name, test := range map[string]struct {
			id      jobs.ID
			request jobs.Request
			want    bus.Code
		}{
			"no match":       {clock.NewID(), meshtest.Request("db"), bus.NotFound},
			"no function":    {clock.NewID(), jobs.Request{}, bus.Refused},
			"no such runner": {clock.NewID(), noRunner, bus.Refused},
			"too large":      {clock.NewID(), tooLarge, bus.Refused},
			"an agent's id":  {jobs.NewRunID(), meshtest.Request("web"), bus.Refused},
			"a malformed id": {"17", meshtest.Request("web"), bus.Refused},
		} {
			err := c.Dispatch.Submit(t.Context(), jobs.Submission{ID: test.id, Nonce: "n", Request: test.request})
			if bus.CodeOf(err) != test.want {
				t.Errorf("%s: got %v, want the code %v", name, err, test.want)
			}
		}

		unfinished, err := c.Work.Unfinished(t.Context())
		meshtest.Check(t, err)
		if stored := m.Entries(jobs.KindJob); len(stored)+len(unfinished) > 0 {
			t.Errorf("the jobs %v and the work %v are left", stored, unfinished)
		}
	})
}

func TestAnOrderThatIsNotFollowedIsSentAgain(t *testing.T) {
	meshtest.Run(t, func(t *testing.T, m *meshtest.Mesh) {
		c := m.Controller("a")
		web := m.Agent("web")
		web.Frozen.Store(true)
		id := c.Submit(meshtest.Request("web"))

		web.Frozen.Store(false)
		m.Pass(meshtest.LostAfter)
		expectOrders(t, web, id, bus.Run, bus.Run)

		// Sending it again has not given the agent any more time.
		if orders := web.Orders(id); orders[1].Deadline != orders[0].Deadline {
			t.Errorf("the deadline has moved from %v to %v", orders[0].Deadline, orders[1].Deadline)
		}
		web.Finish(id, 0)
		expectOutcomes(t, m.AwaitDone(id), "web:returned")
	})
}

func TestPastItsDeadlineAJobIsUndeliveredOnlyIfTheAgentSaysSo(t *testing.T) {
	meshtest.Run(t, func(t *testing.T, m *meshtest.Mesh) {
		c := m.Controller("a")
		late, silent := m.Agent("late"), m.Agent("silent")
		late.Frozen.Store(true)
		silent.Frozen.Store(true)
		id := c.Submit(meshtest.Request("*"))

		m.Pass(meshtest.LostAfter/2 + time.Second)
		expectOutcomes(t, m.Report(id), "late:pending silent:pending")

		late.Frozen.Store(false)
		expectOutcomes(t, m.AwaitDone(id), "late:undelivered silent:lost")
		if orders := late.Orders(id); orders[len(orders)-1].Action != bus.Withdraw {
			t.Errorf("the last order was %+v", orders[len(orders)-1])
		}
	})
}

func TestAnAgentIsLostAfterLostAfterAndItsLateReturnCounts(t *testing.T) {
	meshtest.Run(t, func(t *testing.T, m *meshtest.Mesh) {
		c := m.Controller("a")
		web := m.Agent("web")
		id := c.Submit(meshtest.Request("web"))
		m.Pass(3 * time.Second)
		web.Disconnect()

		m.Pass(meshtest.LostAfter - 2*time.Second)
		expectOutcomes(t, m.Report(id), "web:pending")
		m.Pass(3 * time.Second)
		expectOutcomes(t, m.Report(id), "web:lost")

		meshtest.Check(t, web.Connect())
		web.Finish(id, 0)
		expectOutcomes(t, m.Report(id), "web:returned")
		expectOrders(t, web, id, bus.Run)
	})
}

func TestAJobThatMayHaveRunGoesToNoOtherDisk(t *testing.T) {
	meshtest.Run(t, func(t *testing.T, m *meshtest.Mesh) {
		c := m.Controller("a")
		web := m.Agent("web")
		id := c.Submit(meshtest.Request("web"))
		web.Disconnect()

		rebuilt := m.Agent("web")
		expectOutcomes(t, m.AwaitDone(id), "web:lost")
		expectOrders(t, rebuilt, id)
	})
}

func TestOnlyAQueuedJobWaitsForAnAgentThatIsLongGone(t *testing.T) {
	meshtest.Run(t, func(t *testing.T, m *meshtest.Mesh) {
		c := m.Controller("a")
		web := m.Agent("web")
		web.Disconnect()
		m.Pass(meshtest.LostAfter)

		queue := func(d time.Duration) jobs.ID {
			request := meshtest.Request("web")
			request.QueueFor = d
			return c.Submit(request)
		}
		plain, brief, patient := queue(0), queue(5*time.Second), queue(time.Hour)
		expectOutcomes(t, m.Report(plain), "web:undelivered")
		expectOutcomes(t, m.Report(brief), "web:pending")

		m.Pass(meshtest.LostAfter + time.Second)
		expectOutcomes(t, m.Report(brief), "web:undelivered")
		expectOutcomes(t, m.Report(patient), "web:pending")

		meshtest.Check(t, web.Connect())
		m.Pass(time.Second)
		expectOrders(t, web, plain)
		expectOrders(t, web, brief)
		expectOrders(t, web, patient, bus.Run)
	})
}

func TestACancellationOnAnyControllerReachesEveryTarget(t *testing.T) {
	meshtest.Run(t, func(t *testing.T, m *meshtest.Mesh) {
		a, b := m.Controller("a"), m.Controller("b")
		away, busy := m.Agent("away"), m.Agent("busy")
		away.Disconnect()
		request := meshtest.Request("*")
		request.QueueFor = time.Hour
		id := a.Submit(request)

		meshtest.Check(t, b.Dispatch.Cancel(t.Context(), jobs.Intervention{ID: id, User: "ann"}))
		report := m.AwaitDone(id)
		expectOutcomes(t, report, "away:cancelled busy:returned")
		if report.CancelledBy != "ann" {
			t.Errorf("it was cancelled by %q", report.CancelledBy)
		}

		meshtest.Check(t, away.Connect())
		m.Pass(time.Second)
		expectOrders(t, away, id)
		expectOrders(t, busy, id, bus.Run, bus.Cancel)
	})
}

func TestOnlyATargetCanPullALargeJob(t *testing.T) {
	meshtest.Run(t, func(t *testing.T, m *meshtest.Mesh) {
		c := m.Controller("a")
		web, db := m.Agent("web"), m.Agent("db")
		request := meshtest.Request("web")
		argument := strings.Repeat("x", bus.MaxInline)
		request.Calls[0].Args = []jobs.Value{jobs.Text(argument)}
		id := c.Submit(request)

		data, err := bus.OpJobChunk.Call(t.Context(), web.Link, bus.Chunk{Name: string(id)})
		meshtest.Check(t, err)
		job, err := bus.Decode[jobs.Job](data)
		meshtest.Check(t, err)
		if job.Calls[0].Args[0].String() != argument {
			t.Error("the argument has changed on its way")
		}
		if order := web.Orders(id)[0]; order.Size != len(data) || len(order.Request) > 0 {
			t.Errorf("the order holds %d bytes and offers %d, for a job of %d", len(order.Request), order.Size, len(data))
		}

		if _, err := bus.OpJobChunk.Call(t.Context(), db.Link, bus.Chunk{Name: string(id)}); bus.CodeOf(err) != bus.NotFound {
			t.Errorf("another agent got %v", err)
		}
	})
}
