package dispatch

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/brinemesh/brine/controller/internal/clock"
	"github.com/brinemesh/brine/internal/protocol/bus"
	"github.com/brinemesh/brine/internal/protocol/jobs"
)

const (
	// maxSlotsPerEntry keeps an entry within a message, however long the ids are.
	maxSlotsPerEntry = 512
	// maxRestoredAge is the age up to which a restored batch may go on. It is well
	// within the time for which an agent remembers that it has run a job.
	maxRestoredAge = 24 * time.Hour
)

// batch delivers a job to a few targets at a time.
//
// It keeps nothing that a successor would need. It asks for slots in the ledger, the report says which were granted,
// and only those targets are sent the job.
type batch struct {
	*delivery
	began time.Time
	// next is the first target that may be waiting and connected. Each sweep takes it back to the start.
	next    int
	sweepAt time.Time
	// missed holds when each target that has gone offline was first passed over.
	missed map[int]time.Time
	// restartWaits holds the wait for each target whose return is held, or was.
	restartWaits map[int]*restartWait
	// closed says that no more slots are asked for.
	closed bool
	// unaccounted says that the job may be running in a slot which a backup lacks.
	unaccounted bool
}

func (o *owner) deliverInBatches(ctx context.Context) error {
	b := &batch{
		delivery: o.newDelivery(), began: time.Now(), missed: map[int]time.Time{}, restartWaits: map[int]*restartWait{},
	}
	for i := range b.targets {
		b.targets[i].held = true
	}
	return o.follow(ctx, func() error { return b.step(ctx) })
}

// step runs after each result, so all that looks at every target is left to the sweep.
func (b *batch) step(ctx context.Context) error {
	if err := b.checkReturns(ctx); err != nil {
		return err
	}

	justStopped := !b.closed && b.report.Batch().Stopped != ""
	if time.Now().After(b.sweepAt) || justStopped {
		b.next, b.sweepAt = 0, time.Now().Add(stepEvery/2)
		if err := b.sweep(ctx); err != nil {
			return err
		}
	}
	if b.closed || b.unaccounted {
		return nil
	}

	free, reopens, _ := b.report.FreeSlots(time.Now())
	if !reopens.IsZero() && reopens.Before(b.stepAt) {
		b.stepAt = reopens // a batch wait ends before the next step is due
	}
	if chosen := b.choose(free); len(chosen) > 0 {
		return b.start(ctx, chosen)
	}
	if state := b.report.Batch(); state.Running == 0 && state.Paused == "" {
		return b.whenIdle(ctx)
	}
	return nil
}

// checkReturns frees at once the slots of held returns that turn out to need no wait.
func (b *batch) checkReturns(ctx context.Context) error {
	var ends []jobs.Entry
	for _, agent := range b.returned {
		i, targeted := slices.BinarySearch(b.job.Targets, agent)
		if held, isHeld := b.report.Held(i); targeted && isHeld {
			ends = append(ends, b.awaitRestart(i, held)...)
		}
	}

	b.returned = nil
	return b.storeOutcomes(ctx, ends)
}

// stop ends the batch for the targets that wait, and lets those that run go on.
func (b *batch) stop(ctx context.Context, reason string) error {
	if b.report.Batch().Stopped != "" {
		return nil
	}
	return b.appendAndApply(ctx, []jobs.Entry{{Kind: jobs.KindPause, JID: b.id, Outcome: jobs.Cancelled, Reason: reason}})
}

// sweep looks after the targets that hold slots, whoever asked for those.
func (b *batch) sweep(ctx context.Context) error {
	b.pollRevocation(ctx)
	if reason := cmp.Or(b.revoked, b.missingSinceRestore()); reason != "" && b.report.Batch().Waiting > 0 {
		if err := b.stop(ctx, reason); err != nil {
			return err
		}
	}

	stopped, restored := b.report.Batch().Stopped, b.claim.Restored()
	if !b.closed && (stopped != "" || restored && time.Since(b.created) > maxRestoredAge) {
		if err := b.close(ctx, jobs.Cancelled, stopped); err != nil {
			return err
		}
	}

	var lost []jobs.Entry
	storing := b.DiskQuota.Check() == nil
	b.unaccounted = false
	for i := range b.targets {
		deadline, holds := b.report.Slot(i)
		held, isHeld := b.report.Held(i)
		waits := b.report.Waits(i)

		switch {
		case isHeld:
			lost = append(lost, b.awaitRestart(i, held)...)
		case holds:
			lost = append(lost, b.sendSlotIfDue(i, deadline, storing)...)
		// A restored batch that has closed asks each waiting agent whether it has run the job.
		case waits && !b.targets[i].held:
			lost = append(lost, b.sendIfDue(i, b.action(true), storing)...)
		case waits && b.keyChanged(i):
			lost = append(lost, b.dropForKey(i)...)
		case waits && restored:
			b.unaccounted = b.mayBeRunning(i) || b.unaccounted
		}
	}
	return b.storeOutcomesAsOwner(ctx, lost)
}

// sendSlotIfDue is sendIfDue for a target that holds a slot with this stored deadline.
func (b *batch) sendSlotIfDue(i int, deadline time.Time, storing bool) []jobs.Entry {
	t := &b.targets[i]
	if t.held {
		b.admit(i, clock.Local(deadline), b.report.SlotDisk(i))
		if !b.claim.Restored() {
			t.since = t.deadline.Add(-b.acceptTimeout())
		}
	}
	return b.sendIfDue(i, b.action(time.Now().After(t.deadline)), storing)
}

// admit lets a target be sent orders, on one disk.
func (b *batch) admit(i int, deadline time.Time, disk int) {
	if t := &b.targets[i]; t.held {
		t.held, t.lastHeard, t.deadline, t.disk = false, time.Now(), deadline, disk
		t.outcomeStored = false // a slot overtakes any outcome that was stored while it waited
	}
}

// dropForKey returns the outcome of a waiting target whose key has gone, once.
func (b *batch) dropForKey(i int) []jobs.Entry {
	t := &b.targets[i]
	if t.outcomeStored {
		return nil
	}

	t.outcomeStored = true
	if b.claim.Restored() {
		return []jobs.Entry{b.outcome(b.job.Targets[i], jobs.Lost, reasonOtherDisk)}
	}
	return []jobs.Entry{b.outcome(b.job.Targets[i], jobs.Undelivered, reasonKeyGone)}
}

// silenceTimeout is how long a restored batch waits for a silent target, which may be restarting in a slot that the
// backup lacks.
func (b *batch) silenceTimeout() time.Duration {
	if b.report.Restarts() {
		return cmp.Or(b.job.Batch.RestartTimeout, machineFactor*b.LostAfter)
	}
	return b.LostAfter
}

// missingSinceRestore says why a restored batch that restarts its agents must stop, or is empty.
func (b *batch) missingSinceRestore() string {
	if !b.claim.Restored() || !b.report.Restarts() || b.job.Batch.SkipLost || time.Since(b.began) < b.silenceTimeout() {
		return ""
	}

	for i, agent := range b.job.Targets {
		if presence := b.Fleet.Presence(agent); b.report.Waits(i) && !b.wasOffline(i) && !presence.Up {
			return agent + " is down, and the job may have restarted it after the backup was taken"
		}
	}
	return ""
}

// mayBeRunning reports whether a waiting target of a restored batch may have the job already. One that stays silent is
// given up on.
func (b *batch) mayBeRunning(i int) bool {
	if presence := b.Fleet.Presence(b.job.Targets[i]); presence.Up && !presence.Heard.IsZero() {
		return presence.Runs(b.id) || presence.HasUnsent(b.id) || presence.Leaving
	}
	return !b.isReady(i) && !b.wasOffline(i) && time.Since(b.began) < b.silenceTimeout()
}

func (b *batch) wasOffline(i int) bool {
	_, offline := slices.BinarySearch(b.job.Offline, b.job.Targets[i])
	return offline
}

// isReady reports whether a slot would not be wasted on a target.
// One that is only assumed to be up is asked for a heartbeat.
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
		if b.report.Waits(b.next) && !b.targets[b.next].outcomeStored && b.isReady(b.next) {
			chosen = append(chosen, b.next)
		}
	}
	return chosen
}

// start asks for slots, and sends the job where they are granted.
func (b *batch) start(ctx context.Context, chosen []int) error {
	if !b.mayStartMore(ctx) {
		return nil // the next sweep comes back to them
	}

	// mayStartMore has just brought the keys up to date.
	chosen = slices.DeleteFunc(chosen, b.keyChanged)
	if len(chosen) == 0 {
		return nil
	}

	var asks []jobs.Entry
	for some := range slices.Chunk(chosen, maxSlotsPerEntry) {
		asks = append(asks, b.slotRequest(some))
	}
	if err := b.appendAndApply(ctx, asks); err != nil {
		return err
	}

	for _, i := range chosen {
		if deadline, holds := b.report.Slot(i); holds {
			b.sendSlotIfDue(i, deadline, true) // it has only just begun to wait, so it is not lost
		}
	}
	return nil
}

func (b *batch) slotRequest(targets []int) jobs.Entry {
	deadline := clock.Now().Add(b.acceptTimeout())
	ask := jobs.Entry{Kind: jobs.KindSlot, JID: b.id, Deadline: deadline, Disks: map[string]int{}}
	for _, i := range targets {
		agent := b.job.Targets[i]
		presence := b.Fleet.Presence(agent)
		ask.Agents = append(ask.Agents, agent)

		disk := presence.Holder.Disk
		if b.claim.Restored() {
			disk = b.job.Disks[agent] // that one may have had a slot which the backup lacks
		}
		if disk != 0 {
			ask.Disks[agent] = disk
		}

		if b.needsCheck(presence) {
			ask.Checked = append(ask.Checked, agent)
		}
	}

	return ask
}

// appendAndApply returns once the report has taken in the entries.
func (b *batch) appendAndApply(ctx context.Context, entries []jobs.Entry) error {
	err := b.Ledger.Append(ctx, entries)
	last, take := entries[len(entries)-1], b.applier(ctx)
	for read := false; !read && err == nil; {
		err = b.reader.Each(ctx, stepEvery, func(e jobs.Entry) error {
			read = read || e.Instance == last.Instance && e.Seq == last.Seq
			return take(e)
		})
	}
	return err
}

// whenIdle pauses or ends a batch in which nothing runs, unless some target is still expected to connect.
func (b *batch) whenIdle(ctx context.Context) error {
	expected := false
	for i := range b.targets {
		switch {
		case !b.report.Waits(i), b.targets[i].outcomeStored:
		case b.isReady(i):
			return b.stallIfBlocked(ctx)
		case b.missed[i].IsZero(), b.job.QueueFor > 0 && time.Now().Before(b.deadline):
			expected = true
		case b.job.IsAway(b.job.Targets[i]):
			expected = expected || b.awaitsAway()
		case !b.wasOffline(i):
			// It may only be moving to another controller, and gets the time that any job would give it.
			expected = expected || time.Since(b.missed[i]) < b.acceptTimeout()
		}
	}

	if expected {
		return nil
	}
	return b.close(ctx, jobs.Undelivered, jobs.ReasonOffline)
}

func (b *batch) stallIfBlocked(ctx context.Context) error {
	if _, _, blocked := b.report.FreeSlots(time.Now()); !blocked {
		return nil
	}

	stall := jobs.Entry{Kind: jobs.KindPause, JID: b.id, Outcome: jobs.Lost, Reason: "lost agents hold all its slots"}
	return b.appendAndApply(ctx, []jobs.Entry{stall})
}

// close gives an outcome to the targets that are still waiting.
func (b *batch) close(ctx context.Context, outcome jobs.Outcome, reason string) error {
	b.closed = true
	var outcomes []jobs.Entry
	for i, agent := range b.job.Targets {
		switch {
		case !b.report.Waits(i):
		case b.claim.Restored():
			b.admit(i, b.deadline, b.targets[i].disk) // only the agent knows whether it has run the job
		default:
			outcomes = append(outcomes, b.outcome(agent, outcome, reason))
		}
	}
	return b.storeOutcomes(ctx, outcomes)
}
