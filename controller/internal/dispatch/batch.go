package dispatch

import (
	"context"
	"slices"
	"time"

	"github.com/brinemesh/brine/bus"
	"github.com/brinemesh/brine/jobs"
)

const (
	// maxSlotsPerEntry keeps an entry within a message, however long the ids are.
	maxSlotsPerEntry = 1024
	// maxRestoredAge is the age up to which a restored batch may go on. It is well
	// within the time for which an agent remembers that it has run a job.
	maxRestoredAge = 24 * time.Hour
)

// batch delivers a job to a few targets at a time.
//
// It keeps nothing that a successor would need. It asks for slots in the ledger,
// the report says which were granted, and only those targets stop being held.
type batch struct {
	*delivery
	began time.Time
	// next is the first target that may be waiting and connected. Each sweep takes it back to the start.
	next    int
	sweepAt time.Time
	// missed holds when each target that has gone offline was first passed over.
	missed map[int]time.Time
	// closed says that no more slots are asked for.
	closed bool
	// unaccounted says that the job may be running in a slot which a backup lacks.
	unaccounted bool
}

func (o *owner) deliverInBatches(ctx context.Context) error {
	b := &batch{delivery: o.newDelivery(), began: time.Now(), missed: map[int]time.Time{}}
	for i := range b.targets {
		b.targets[i].held = true
	}
	return o.follow(ctx, func() error { return b.step(ctx) })
}

// step runs after each result, so all that looks at every target is left to the sweep.
func (b *batch) step(ctx context.Context) error {
	if time.Now().After(b.sweepAt) || !b.closed && b.report.Batch().Stopped != "" {
		b.next, b.sweepAt = 0, time.Now().Add(stepEvery/2)
		if err := b.sweep(ctx); err != nil {
			return err
		}
	}
	if b.closed || b.unaccounted {
		return nil
	}
	free, reopens, _ := b.report.Room(time.Now())
	if !reopens.IsZero() && reopens.Before(b.stepAt) {
		b.stepAt = reopens
	}
	if chosen := b.choose(free); len(chosen) > 0 {
		return b.start(ctx, chosen)
	}
	if state := b.report.Batch(); state.Running == 0 && state.Paused == "" {
		return b.whenIdle(ctx)
	}
	return nil
}

// sweep looks after the targets that hold slots, whoever asked for those.
func (b *batch) sweep(ctx context.Context) error {
	stopped, restored := b.report.Batch().Stopped, b.claim.Restored()
	if !b.closed && (stopped != "" || restored && time.Since(b.job.Created) > maxRestoredAge) {
		if err := b.close(ctx, jobs.Cancelled, stopped); err != nil {
			return err
		}
	}
	var lost []jobs.Entry
	storing := b.Room.Check() == nil
	b.unaccounted = false
	for i := range b.targets {
		deadline, holds := b.report.Slot(i)
		switch waits := b.report.Waits(i); {
		case holds:
			b.release(i, deadline)
			lost = append(lost, b.pursue(i, b.action(time.Now().After(deadline)), storing)...)
		case waits && !b.targets[i].held:
			lost = append(lost, b.pursue(i, b.action(true), storing)...)
		case waits && restored:
			b.unaccounted = b.mayBeRunning(i) || b.unaccounted
		}
	}
	return b.concludeAsOwner(ctx, lost)
}

func (b *batch) release(i int, deadline time.Time) {
	if t := &b.targets[i]; t.held {
		t.held, t.word, t.deadline = false, time.Now(), deadline
	}
}

// mayBeRunning is for a waiting target of a restored batch. One that stays silent for lost_after is given up on.
func (b *batch) mayBeRunning(i int) bool {
	if presence := b.Fleet.Presence(b.job.Targets[i]); presence.Up && !presence.Heard.IsZero() {
		return presence.Runs(b.id) || presence.Holds(b.id)
	}
	return !b.isReady(i) && !b.wasOffline(i) && time.Since(b.began) < b.LostAfter
}

func (b *batch) wasOffline(i int) bool {
	_, offline := slices.BinarySearch(b.job.Offline, b.job.Targets[i])
	return offline
}

// isReady reports whether a slot would not be wasted on a target. One that is only assumed to be up is asked for a heartbeat.
func (b *batch) isReady(i int) bool {
	agent := b.job.Targets[i]
	presence := b.Fleet.Presence(agent)
	if !presence.TakesJobs() {
		if b.missed[i].IsZero() {
			b.missed[i] = time.Now()
		}
		return false
	}
	delete(b.missed, i)
	if presence.Heard.IsZero() {
		b.send(agent, &b.targets[i], bus.Report, presence)
	}
	return !presence.Heard.IsZero()
}

func (b *batch) choose(most int) (chosen []int) {
	for ; len(chosen) < most && b.next < len(b.targets); b.next++ {
		if b.report.Waits(b.next) && b.isReady(b.next) {
			chosen = append(chosen, b.next)
		}
	}
	return chosen
}

// start asks for slots, and sends the job where they are granted.
func (b *batch) start(ctx context.Context, chosen []int) error {
	var asks []jobs.Entry
	for some := range slices.Chunk(chosen, maxSlotsPerEntry) {
		ask := jobs.Entry{Kind: jobs.KindSlot, JID: b.id, Deadline: time.Now().Add(b.timeToTake())}
		for _, i := range some {
			ask.Agents = append(ask.Agents, b.job.Targets[i])
		}
		asks = append(asks, ask)
	}
	if err := b.storeAndRead(ctx, asks); err != nil {
		return err
	}
	for _, i := range chosen {
		if deadline, holds := b.report.Slot(i); holds {
			b.release(i, deadline)
			b.pursue(i, b.action(time.Now().After(deadline)), true) // it has only just begun to wait, so it is not lost
		}
	}
	return nil
}

// storeAndRead returns once the report has taken in the entries.
func (b *batch) storeAndRead(ctx context.Context, entries []jobs.Entry) error {
	err := b.Ledger.Append(ctx, entries)
	last, take := entries[len(entries)-1], b.taker(ctx)
	for read := false; !read && err == nil; {
		err = b.reader.Each(ctx, stepEvery, func(e jobs.Entry) error {
			read = read || e.Instance == last.Instance && e.Seq == last.Seq
			return take(e)
		})
	}
	return err
}

// whenIdle pauses or ends a batch in which nothing runs, unless there is someone to wait for.
func (b *batch) whenIdle(ctx context.Context) error {
	expected := false
	for i := range b.targets {
		switch {
		case !b.report.Waits(i):
		case b.isReady(i):
			return b.stallIfBlocked(ctx)
		case b.missed[i].IsZero(), b.job.QueueFor > 0 && time.Now().Before(b.job.Deadline):
			expected = true
		case !b.wasOffline(i):
			// It may only be moving to another controller, and gets the time that any job would give it.
			expected = expected || time.Since(b.missed[i]) < b.timeToTake()
		}
	}
	if expected {
		return nil
	}
	return b.close(ctx, jobs.Undelivered, jobs.ReasonOffline)
}

func (b *batch) stallIfBlocked(ctx context.Context) error {
	if _, _, blocked := b.report.Room(time.Now()); !blocked {
		return nil
	}
	return b.storeAndRead(ctx, []jobs.Entry{{Kind: jobs.KindPause, JID: b.id, Outcome: jobs.Lost, Reason: "lost agents hold all its slots"}})
}

// close gives an outcome to the targets that are still waiting.
func (b *batch) close(ctx context.Context, outcome jobs.Outcome, reason string) error {
	b.closed = true
	var outcomes []jobs.Entry
	for i, agent := range b.job.Targets {
		switch {
		case !b.report.Waits(i):
		case b.claim.Restored():
			b.release(i, b.job.Deadline) // only the agent knows whether it has run the job
		default:
			outcomes = append(outcomes, b.outcome(agent, outcome, reason))
		}
	}
	return b.conclude(ctx, outcomes)
}
