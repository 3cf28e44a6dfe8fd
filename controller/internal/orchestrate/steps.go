package orchestrate

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/brinemesh/brine/controller/internal/clock"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/protocol/jobs"
)

// reportAfter is how long a step runs before those who watch are told of it.
const reportAfter = 500 * time.Millisecond

// steps is the function.Controller of an orchestration.
type steps struct{ *run }

// stepIDs is the idStore of one step.
type stepIDs struct {
	*run
	running context.Context
	// step is nil for jobs that no successor attaches to.
	step *step
	ids  []jobs.ID
}

func (s steps) idsOf(c *function.Call, tag string) *stepIDs {
	s.mu.Lock()
	defer s.mu.Unlock()
	return &stepIDs{run: s.run, running: c.Ctx, step: s.open[stepKey(tag)]}
}

// reserve hands out the ids that an earlier owner committed before it makes new ones.
func (b *stepIDs) reserve(count int) (ids []jobs.ID, err error) {
	b.mu.Lock()
	defer b.mu.Unlock()

	s := cmp.Or(b.step, &step{})
	had := len(s.IDs)
	for s.reached += count; len(s.IDs) < s.reached; {
		s.IDs = append(s.IDs, clock.NewID())
	}

	if b.step != nil && len(s.IDs) > had {
		err = b.commitLocked()
	}

	b.ids = slices.Clone(s.IDs[s.reached-count : s.reached])
	return b.ids, err
}

func (b *stepIDs) replace(taken jobs.ID) (jobs.ID, error) {
	id := clock.NewID()
	if b.step == nil {
		return id, nil
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.step.IDs[slices.Index(b.step.IDs, taken)] = id
	return id, b.commitLocked()
}

func (b *stepIDs) stopped(id jobs.ID) { b.cancel(b.running, id) }

// reportIfSlow tells those who watch about a step, if it takes a while. Call what it returns when the step ends.
func (r *run) reportIfSlow(tag string, doing func() string) (stop func() bool) {
	_, rest, _ := strings.Cut(tag, "_|-")
	id, _, _ := strings.Cut(rest, "_|-")
	return time.AfterFunc(reportAfter, func() { r.printLine("%s: %s", id, doing()) }).Stop
}

// Run implements function.Controller.
func (s steps) Run(c *function.Call, tag string, orders ...function.Order) ([]function.Finished, error) {
	idStore := s.idsOf(c, tag)
	if idStore.step == nil {
		if finished, ok := s.orchestrator.runAtOnce(c, orders); ok {
			return finished, nil
		}
		return s.orchestrator.runJobs(c, idStore, orders)
	}
	defer s.reportIfSlow(tag, func() string {
		s.mu.Lock()
		defer s.mu.Unlock()
		return "running as job " + strings.Trim(fmt.Sprint(idStore.ids), "[]")
	})()

	return s.orchestrator.runJobs(c, idStore, orders)
}

// Await implements function.Controller.
func (s steps) Await(c *function.Call, wait function.Wait) (bool, error) {
	idStore := s.idsOf(c, wait.Step)
	if idStore.step == nil {
		return s.orchestrator.Await(c, wait)
	}

	since := s.since(wait, idStore.step)
	began, err := idStore.reserve(1)
	if err != nil {
		return false, err
	}
	defer s.reportIfSlow(wait.Step, func() string { return "waiting for " + wait.Tags })()
	return s.orchestrator.await(c.Ctx, wait, since, began[0].Time(), &s.used)
}

// since returns the position after which a wait sees events.
func (r *run) since(wait function.Wait, own *step) uint64 {
	r.mu.Lock()
	defer r.mu.Unlock()

	var required []uint64
	for _, tag := range wait.Requires {
		if from := r.starts[stepKey(tag)]; from > 0 {
			required = append(required, from)
		}
	}

	if len(required) == 0 {
		return own.Previous
	}
	return slices.Min(required)
}
