package fleet

import (
	"context"
	"errors"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/brinemesh/brine/controller/internal/clock"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/protocol/bus"
	"github.com/brinemesh/brine/internal/protocol/jobs"
)

// longRunning is the age at which a job shows in brine_running.
const longRunning = time.Second

// runningRecord is what brine_running holds for an id.
type runningRecord struct {
	Jobs []string `json:"jobs"`
}

// Publisher writes down what the heartbeats say, for people and for reactions:
// presence events, brine_running, and the Up of brine_agents. It is for one goroutine.
type Publisher struct {
	fleet   *Fleet
	running *bus.Bucket[runningRecord]
	// up is what was last announced, and written what brine_running holds, or nil if that is unknown.
	up          []string
	written     map[string][]string
	nextPresent time.Time
}

// NewPublisher returns a publisher that starts from the agents that are up now.
func (f *Fleet) NewPublisher() *Publisher {
	up, _ := f.UpAndDown()
	return &Publisher{fleet: f, running: bus.OpenBucket[runningRecord](f.Store, bus.Running), up: up}
}

// Step publishes what has changed if this controller is the leader, and otherwise only keeps track.
func (p *Publisher) Step(ctx context.Context, isLeader bool) error {
	up, down := p.fleet.UpAndDown()
	var came, went []string
	if !slices.Equal(up, p.up) {
		came, went = without(up, p.up), without(p.up, up)
	}

	p.up = up
	if !isLeader {
		p.written = nil
		return nil
	}
	if p.fleet.Settings.PresenceEvents {
		p.announce(came, went)
	}

	var writes errgroup.Group
	writes.SetLimit(32)
	for _, id := range down {
		if record := p.fleet.Record(id); record.Up {
			writes.Go(func() error { return p.recordDown(ctx, id, record.Instance) })
		}
	}

	err := p.writeRunning(ctx, &writes)
	err = errors.Join(err, writes.Wait())
	if err != nil {
		p.written = nil
	}
	return err
}

// without returns the sorted ids that are not among the sorted others.
func without(ids, others []string) []string {
	return slices.DeleteFunc(slices.Clone(ids), func(id string) bool {
		_, found := slices.BinarySearch(others, id)
		return found
	})
}

func (p *Publisher) announce(came, went []string) {
	if len(came)+len(went) > 0 {
		p.fleet.Events.Fire("salt/presence/change",
			value.NewDict().Set("new", value.StrList(came)).Set("lost", value.StrList(went)))
	}
	if time.Now().After(p.nextPresent) {
		p.nextPresent = time.Now().Add(p.fleet.Settings.LoopInterval)
		p.fleet.Events.Fire("salt/presence/present", value.NewDict().Set("present", value.StrList(p.up)))
	}
}

func (p *Publisher) recordDown(ctx context.Context, id, instance string) error {
	_, err := p.fleet.bucket.Change(ctx, id, func(r *Record) bool {
		if !r.Up || r.Instance != instance || p.fleet.Presence(id).Up {
			return false
		}
		r.Up, r.Since = false, clock.Now().UTC()
		return true
	})
	return err
}

// working returns the agents whose last heartbeat named a job.
func (f *Fleet) working() (ids []string) {
	f.mu.RLock()
	defer f.mu.RUnlock()
	for id, a := range f.agents {
		if len(a.beat.Running) > 0 {
			ids = append(ids, id)
		}
	}
	return ids
}

func (p *Publisher) writeRunning(ctx context.Context, writes *errgroup.Group) error {
	if p.written == nil {
		records, _, err := p.running.List(ctx)
		if err != nil {
			return err
		}
		p.written = map[string][]string{}
		for id, record := range records {
			p.written[id] = record.Value.Jobs
		}
	}

	current := map[string][]string{}
	for _, id := range p.fleet.working() {
		presence := p.fleet.Presence(id)
		if !presence.Up {
			continue
		}

		for _, jid := range presence.beat.Running {
			if started := jobs.ID(jid).Time(); !started.IsZero() && time.Since(started) > longRunning {
				current[id] = append(current[id], jid)
			}
		}

		if jids := current[id]; jids != nil && !slices.Equal(jids, p.written[id]) {
			writes.Go(func() error {
				_, err := p.running.Change(ctx, id, func(r *runningRecord) bool {
					r.Jobs = jids
					return true
				})
				return err
			})
		}
	}

	for id := range p.written {
		if current[id] == nil {
			writes.Go(func() error { return p.running.Delete(ctx, id) })
		}
	}

	p.written = current
	return nil
}
