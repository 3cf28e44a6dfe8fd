package runner

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"github.com/brinemesh/brine/agent/internal/journal"
	"github.com/brinemesh/brine/agent/internal/outbox"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/protocol/bus"
	"github.com/brinemesh/brine/internal/protocol/jobs"
	"github.com/brinemesh/brine/internal/worker"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// testAgent is a runner with a real journal and outbox. Its functions run in this process, on the bubble's clock.
type testAgent struct {
	*Runner
	t   *testing.T
	dir string

	mu sync.Mutex
	// started holds the numbers of the jobs whose functions have begun, in order.
	started []int
	results map[jobs.ID]jobs.Result
	// storedAtRestart has, for each restart, whether its job's return was in the outbox by then.
	storedAtRestart []bool
}

// inBubble runs a test with an agent that has so many slots.
func inBubble(t *testing.T, slots int, test func(t *testing.T, a *testAgent)) {
	synctest.Test(t, func(t *testing.T) { test(t, startAgent(t, t.TempDir(), slots)) })
}

func startAgent(t *testing.T, dir string, slots int) *testAgent {
	a := &testAgent{t: t, dir: dir, results: map[jobs.ID]jobs.Result{}}
	env := function.NewEnv(function.Env{ID: "web1", Functions: a.functions()})

	seen, journalErr := journal.Open(filepath.Join(dir, "journal"), false, nil, env.Log)
	box, boxErr := outbox.Open(outbox.Options{Dir: filepath.Join(dir, "outbox"), Instance: "a", MaxBytes: 1 << 20})
	if err := errors.Join(journalErr, boxErr); err != nil {
		t.Fatal(err)
	}

	began := time.Now()
	a.Runner = New(Options{
		Env: env, Journal: seen, Outbox: box, Slots: slots,
		Clock:  func() time.Duration { return time.Since(began) },
		Report: func(bool) {},
		Ended: func(job *jobs.Job, result jobs.Result) {
			a.mu.Lock()
			defer a.mu.Unlock()
			a.results[job.ID] = result
		},
	})
	return a
}

func (a *testAgent) functions() *function.Registry {
	noting := func(run func(c *function.Call)) function.Handler {
		return function.Plain(func(c *function.Call) (value.Value, error) {
			var number int
			_, _ = fmt.Sscanf(strings.TrimPrefix(c.Job.ID, idPrefix), "%1d", &number)
			a.mu.Lock()
			a.started = append(a.started, number)
			a.mu.Unlock()

			run(c)
			return value.Str("done"), nil
		})
	}

	minute := func(c *function.Call) {
		select {
		case <-time.After(time.Minute):
		case <-c.Ctx.Done():
		}
	}
	restart := func(c *function.Call) {
		c.Job.AfterReturn(function.DeferredAction{What: "restart", Restarts: true, Do: func(context.Context) error {
			a.mu.Lock()
			defer a.mu.Unlock()
			a.storedAtRestart = append(a.storedAtRestart, a.Outbox.HasReturn(jobs.ID(c.Job.ID)))
			return nil
		}})
		minute(c)
	}

	return function.NewRegistry([]function.Function{
		{Name: "test.minute", Run: noting(minute)},
		{Name: "test.restart", Run: noting(restart)},
		{Name: "test.stuck", Run: noting(func(*function.Call) { time.Sleep(time.Hour) })},
		{Name: "test.panic", Run: noting(func(*function.Call) { panic("a bug") })},
		{Name: "test.immediate", Run: noting(func(*function.Call) {}), Immediate: true},
	})
}

const idPrefix = "202601021504051234"

// idOf returns the id of a controller's job, which ends in an even digit. The number has one digit.
func idOf(number int) jobs.ID { return jobs.ID(fmt.Sprintf("%s%d0", idPrefix, number)) }

// orderFor returns an order to run a job, which the agent has ten seconds to take.
func (a *testAgent) orderFor(number int, fun string) bus.Order {
	job := jobs.Job{ID: idOf(number), Request: jobs.Request{Calls: []jobs.Call{{Function: fun}}}}
	now := time.Now().Unix()
	return bus.Order{
		Action: bus.Run, JID: string(job.ID), Request: bus.Encode(job),
		Deadline: a.Clock() + 10*time.Second, Sent: now, Expires: now + 10,
	}
}

func (a *testAgent) send(order bus.Order) {
	a.HandleOrder(order, nil)
	synctest.Wait()
}

func (a *testAgent) run(number int, fun string) { a.send(a.orderFor(number, fun)) }

func (a *testAgent) cancel(number int) {
	order := a.orderFor(number, "")
	order.Action, order.Request = bus.Cancel, nil
	a.send(order)
}

func pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func (a *testAgent) expectStarted(want ...int) {
	a.t.Helper()
	a.mu.Lock()
	defer a.mu.Unlock()

	if !slices.Equal(a.started, want) {
		a.t.Errorf("the jobs %v have started, want %v", a.started, want)
	}
}

func (a *testAgent) expectState(number int, want journal.State) {
	a.t.Helper()
	if mark, _ := a.Journal.Lookup(idOf(number), time.Now().Unix()); mark.State != want {
		a.t.Errorf("job %d is %q, want %q", number, mark.State, want)
	}
}

func (a *testAgent) expectReturn(number, retcode int, text string) {
	a.t.Helper()
	a.mu.Lock()
	result := a.results[idOf(number)]
	a.mu.Unlock()

	got := result.Value.String()
	if !a.Outbox.HasReturn(idOf(number)) {
		a.t.Errorf("job %d has no return in the outbox", number)
	} else if result.Retcode != retcode || !strings.Contains(got, text) {
		a.t.Errorf("job %d gave %d and %s, want %d and %q", number, result.Retcode, got, retcode, text)
	}
}

func TestARepeatedOrderStartsNothing(t *testing.T) {
	inBubble(t, 0, func(t *testing.T, a *testAgent) {
		a.run(1, "test.minute")
		a.run(1, "test.minute")
		a.expectState(1, journal.Started)

		pass(time.Minute)
		a.run(1, "test.minute")
		a.expectStarted(1)
		a.expectReturn(1, 0, "done")

		restarted := startAgent(t, a.dir, 0)
		restarted.run(1, "test.minute")
		restarted.expectStarted()
	})
}

func TestALateOrderAndACancelledOneNeverStart(t *testing.T) {
	inBubble(t, 0, func(_ *testing.T, a *testAgent) {
		late := a.orderFor(1, "test.minute")
		pass(11 * time.Second)
		a.send(late)

		// The cancellation overtakes its job.
		a.cancel(2)
		a.run(2, "test.minute")

		a.expectStarted()
		a.expectState(2, journal.Declined)
	})
}

func TestJobsWaitForASlotInTheOrderOfTheirIDs(t *testing.T) {
	inBubble(t, 1, func(_ *testing.T, a *testAgent) {
		for _, number := range []int{1, 4, 3, 2} {
			a.run(number, "test.minute")
		}
		a.run(5, "test.immediate")
		a.expectStarted(1, 5)

		a.cancel(3)
		pass(3 * time.Minute)
		a.expectStarted(1, 5, 2, 4)
		a.expectState(3, journal.Declined)
	})
}

func TestAKilledJobReturnsAndFreesItsSlot(t *testing.T) {
	inBubble(t, 1, func(_ *testing.T, a *testAgent) {
		a.run(1, "test.minute")
		a.run(2, "test.stuck")
		a.run(3, "test.minute")

		a.cancel(1)
		a.expectReturn(1, 1, "The job was killed: it was cancelled.")

		// This one heeds no kill, and is given up.
		a.cancel(2)
		a.expectStarted(1, 2)
		pass(killTimeout)
		a.expectReturn(2, 1, "The job was killed")
		a.expectStarted(1, 2, 3)

		pass(time.Hour)
	})
}

func TestASignalThatEndsAJobGivesItAMoment(t *testing.T) {
	inBubble(t, 0, func(_ *testing.T, a *testAgent) {
		a.run(1, "test.minute")
		a.Running()[0].Signal(syscall.SIGTERM)

		pass(worker.SignalGrace - time.Millisecond)
		a.expectState(1, journal.Started)
		pass(time.Millisecond)
		a.expectReturn(1, 1, "it was sent signal 15")
	})
}

func TestAPanicFailsOnlyItsJob(t *testing.T) {
	inBubble(t, 0, func(_ *testing.T, a *testAgent) {
		a.run(1, "test.minute")
		a.run(2, "test.panic")
		pass(time.Minute)

		a.expectReturn(1, 0, "done")
		a.expectReturn(2, 1, "a bug")
	})
}

func TestADrainWaitsForRunningJobsAndThenKillsThem(t *testing.T) {
	inBubble(t, 2, func(_ *testing.T, a *testAgent) {
		a.run(1, "test.minute")
		pass(45 * time.Second)
		a.run(2, "test.minute")
		a.run(3, "test.minute")

		ctx, cancel := context.WithTimeout(context.Background(), 30*time.Second)
		defer cancel()
		a.Drain(ctx)
		a.run(4, "test.minute")

		a.expectReturn(1, 0, "done")
		a.expectReturn(2, 1, "drain_timeout had passed")
		a.expectState(3, journal.Declined)
		a.expectState(4, journal.Declined)
		a.expectStarted(1, 2)
	})
}

func TestARestartFollowsTheReturnAndGivesWayToAStop(t *testing.T) {
	inBubble(t, 0, func(t *testing.T, a *testAgent) {
		a.run(1, "test.restart")
		pass(time.Minute)

		a.run(2, "test.restart")
		a.Drain(context.Background())

		if !slices.Equal(a.storedAtRestart, []bool{true}) {
			t.Errorf("at each restart, the return was stored: %v", a.storedAtRestart)
		}
	})
}

func TestAJobThatACrashCutOffReturnsAsFailed(t *testing.T) {
	inBubble(t, 0, func(t *testing.T, a *testAgent) {
		a.run(1, "test.minute")

		// A copy of the folder is what a crash at this moment would leave.
		left := filepath.Join(t.TempDir(), "data")
		if err := os.CopyFS(left, os.DirFS(a.dir)); err != nil {
			t.Fatal(err)
		}
		restarted := startAgent(t, left, 0)
		restarted.Recover(false)
		restarted.run(1, "test.minute")

		restarted.expectStarted()
		restarted.expectState(1, journal.Finished)
		records, _ := filepath.Glob(filepath.Join(left, "outbox", "*_return_*"))
		if len(records) != 1 {
			t.Fatalf("the outbox holds %q", records)
		}
		stored, _ := os.ReadFile(records[0])
		if !strings.Contains(string(stored), "stopped while this job was running") {
			t.Errorf("the return is %q", stored)
		}

		pass(time.Minute)
	})
}

func TestALargeJobThatCannotBeFetchedIsTakenWhenSentAgain(t *testing.T) {
	inBubble(t, 0, func(_ *testing.T, a *testAgent) {
		order := a.orderFor(1, "test.minute")
		request := order.Request
		order.Request, order.Size = nil, len(request)

		a.HandleOrder(order, func(bus.Chunk) ([]byte, error) { return nil, errors.New("the link broke") })
		synctest.Wait()
		a.expectStarted()

		a.HandleOrder(order, func(chunk bus.Chunk) ([]byte, error) { return chunk.Of(request), nil })
		pass(time.Minute)
		a.expectReturn(1, 0, "done")
	})
}
