package jobs

import (
	"context"
	"fmt"
	"iter"
	"maps"
	"slices"
	"time"

	"github.com/brinemesh/brine/internal/protocol/bus"
)

// A watch asks a controller what the heartbeats say once each Timeout, but within these bounds.
const (
	soonestCheck = 500 * time.Millisecond
	latestCheck  = 5 * time.Second
)

// WatchOptions say how long to wait for an agent that does not answer. An
// agent that is working on the job is waited for however long it takes. They do
// not apply to a batch, which is watched until every target has an outcome.
type WatchOptions struct {
	// Timeout is how long to wait for an agent that has disconnected. Zero
	// waits until every target has an outcome.
	Timeout time.Duration
	// Grace is added for an agent that is connected but silent.
	Grace time.Duration
}

// Update is one piece of news about a job. Exactly one of its fields is set.
type Update struct {
	// Job comes first, and once.
	Job *Job
	// Result comes for each target. It is Pending if the watch gave up on the
	// agent. If a return comes after any other result, it is passed on too.
	Result   *Result
	Output   *Output
	Progress *Progress
	// Started names agents of a batch whose turn has come.
	Started []string
	// Restarting comes when an agent of a batch has returned, and restarts. Its Result follows once it is back, or is not.
	Restarting *Result
	// Batch comes once the watch has caught up with a batch, and then after each
	// change. The watch goes on through a pause: end the loop so as not to wait.
	Batch *BatchState
}

// Output is text that a followed job wrote. It may end within a line.
type Output struct{ Agent, Text string }

// Progress is a map that describes one finished step of a job.
type Progress struct {
	Agent string
	Step  Value
}

// Watch yields all that has happened to a job, then the rest as it happens,
// until every target has a result. An error ends the sequence; the job goes on.
// It is bus.NotFound if the mesh keeps no returns, and has erased one before it was read.
func (c *Client) Watch(ctx context.Context, id ID, options WatchOptions) iter.Seq2[Update, error] {
	return sequence(func(yield func(Update) error) error {
		reader, err := c.ledger.followJob(id)
		if err != nil {
			return err
		}
		defer reader.Close()

		w := &watch{Client: c, id: id, options: options, reader: reader, yield: yield, awaited: map[string]time.Time{}}
		return w.run(ctx)
	})
}

type watch struct {
	*Client
	id      ID
	options WatchOptions
	reader  *Reader
	yield   func(Update) error
	report  *Report
	// awaited holds, for each agent without a result, when it last showed life.
	awaited map[string]time.Time
	// batch is the state that was last passed on.
	batch BatchState
}

func (w *watch) run(ctx context.Context) error {
	take := func(e Entry) error { return w.take(ctx, &e) }
	if err := w.reader.CatchUp(ctx, take); err != nil {
		return err
	}
	if w.report == nil {
		return notFound(w.id)
	}

	if w.report.Job.Batch != nil {
		w.options = WatchOptions{} // a batch is watched to its end
	}

	if err := w.yieldBatchState(); err != nil {
		return err
	}

	interval := latestCheck
	if w.options.Timeout > 0 {
		interval = min(max(w.options.Timeout, soonestCheck), latestCheck)
		if err := w.giveUpOnQueued(); err != nil {
			return err
		}
	}

	for check := time.Now().Add(interval); len(w.awaited) > 0; {
		err := w.reader.Each(ctx, time.Until(check), take)
		if err == nil {
			err = w.yieldBatchState()
		}
		if err == nil && time.Now().After(check) {
			err = w.checkOnAgents(ctx)
			check = time.Now().Add(interval)
		}
		if err != nil {
			return err
		}
	}

	return nil
}

func (w *watch) take(ctx context.Context, e *Entry) error {
	if w.report == nil {
		return w.begin(ctx, e)
	}
	if err := w.ledger.Load(ctx, e); err != nil {
		return err
	}
	if e.isErasedReturn() {
		return erased(w.id)
	}

	switch e.Kind {
	case KindOutput:
		return w.yield(Update{Output: &Output{e.Agent, outputText(e.Data)}})
	case KindProgress:
		return w.yield(Update{Progress: &Progress{e.Agent, e.Data}})
	case KindSlot:
		return w.takeSlots(e)
	}

	i, targeted := slices.BinarySearch(w.report.Job.Targets, e.Agent)
	if !targeted {
		return w.takeForAll(e)
	}

	_, awaited := w.awaited[e.Agent]
	_, wasHeld := w.report.Held(i)
	if w.report.Apply(e) && (awaited || e.Kind == KindReturn) {
		return w.settleFromReport(i)
	}

	if held, isHeld := w.report.Held(i); isHeld && !wasHeld && held.Restart != nil {
		return w.yield(Update{Restarting: &held.Result})
	}
	return nil
}

// takeForAll folds in an entry about no one agent. The end of a job may release returns that were held.
func (w *watch) takeForAll(e *Entry) error {
	w.report.Apply(e)
	if e.Kind != KindDone {
		return nil
	}

	for i, result := range w.report.Results {
		if _, awaited := w.awaited[result.Agent]; awaited && result.Outcome == Returned {
			if err := w.settleFromReport(i); err != nil {
				return err
			}
		}
	}
	return nil
}

func (w *watch) settleFromReport(target int) error {
	result := w.report.Results[target]
	w.report.Results[target].Value = nil // the report need not keep every return
	return w.settle(result)
}

func (w *watch) takeSlots(e *Entry) error {
	waits := func(agent string) bool {
		i, targeted := slices.BinarySearch(w.report.Job.Targets, agent)
		return targeted && w.report.Waits(i)
	}

	// An entry only asks for slots. Those who waited before it, and do not after it, were granted one.
	asked := slices.DeleteFunc(slices.Clone(e.Agents), func(agent string) bool { return !waits(agent) })
	w.report.Apply(e)
	if started := slices.DeleteFunc(asked, waits); len(started) > 0 {
		return w.yield(Update{Started: started})
	}
	return nil
}

func (w *watch) yieldBatchState() error {
	state := w.report.Batch()
	if state == w.batch {
		return nil
	}
	w.batch = state
	return w.yield(Update{Batch: &state})
}

func (w *watch) begin(ctx context.Context, e *Entry) error {
	if e.Kind != KindJob {
		return notFound(w.id)
	}

	job, err := w.ledger.JobOf(ctx, e)
	if err != nil {
		return err
	}

	w.report = NewReport(job)
	if err := w.yield(Update{Job: job}); err != nil {
		return err
	}

	for _, result := range w.report.Results {
		if result.Outcome == Pending {
			w.awaited[result.Agent] = time.Now()
		} else if err := w.settle(result); err != nil {
			return err
		}
	}
	return nil
}

func (w *watch) settle(result Result) error {
	delete(w.awaited, result.Agent)
	return w.yield(Update{Result: &result})
}

func (w *watch) giveUp(agent, reason string) error {
	if _, awaited := w.awaited[agent]; !awaited {
		return nil
	}
	return w.settle(Result{Agent: agent, Outcome: Pending, Reason: reason})
}

func (w *watch) giveUpOnQueued() error {
	for _, agent := range w.report.Job.Offline {
		if w.report.Job.IsAway(agent) {
			continue
		}
		if err := w.giveUp(agent, ReasonQueued); err != nil {
			return err
		}
	}
	return nil
}

func (w *watch) giveUpOnOffline(agent string, quiet time.Duration) error {
	switch job := w.report.Job; {
	case !job.IsAway(agent):
	case job.QueueFor > 0:
		return w.giveUp(agent, ReasonQueued)
	case quiet < w.options.Timeout+bus.StoreTimeout:
		// The job's owner is about to say for certain that it never ran there.
		return nil
	}
	return w.giveUp(agent, ReasonOffline)
}

func (w *watch) checkOnAgents(ctx context.Context) error {
	query := ActivityQuery{ID: w.id}
	if w.options.Timeout > 0 { // otherwise it only asks whether a controller is there
		query.Agents = slices.Sorted(maps.Keys(w.awaited))
	}

	asked := time.Now()
	activities, err := OpActivity.Call(ctx, w.control, query)
	if err != nil {
		return fmt.Errorf(
			"lost touch with the controllers (%w). The job goes on; to attach again: brine jobs watch %s", err, w.id)
	}
	if w.options.Timeout == 0 || w.report.Job.Runner || len(activities) != len(query.Agents) {
		return nil
	}

	// A slow answer means a failover, after which the agents need their time anew.
	interrupted := time.Since(asked) > bus.StoreTimeout

	// An agent may look idle only because its return has just been stored.
	if err := w.reader.CatchUp(ctx, func(e Entry) error { return w.take(ctx, &e) }); err != nil {
		return err
	}

	for i, agent := range query.Agents {
		alive, awaited := w.awaited[agent]
		switch quiet := time.Since(alive); {
		case !awaited:
		case activities[i] == Working || interrupted:
			w.awaited[agent] = time.Now()
		case activities[i] == Offline && quiet >= w.options.Timeout:
			err = w.giveUpOnOffline(agent, quiet)
		case quiet >= w.options.Timeout+w.options.Grace:
			err = w.giveUp(agent, ReasonSilent)
		}
		if err != nil {
			return err
		}
	}

	return nil
}
