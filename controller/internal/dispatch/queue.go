package dispatch

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/brinemesh/brine/controller/internal/work"
	"github.com/brinemesh/brine/internal/protocol/bus"
	"github.com/brinemesh/brine/internal/protocol/jobs"
)

// queueState is what is committed of a job that waits for offline agents. It
// lets any owner tell "never sent" from "perhaps sent".
type queueState struct {
	// Released has a bit for each of Job.Targets that the job may be sent to.
	Released []byte `json:"released,omitempty"`
	// Disks holds the disk that a target was released to, where that is not the one in Job.Disks.
	Disks map[int]int `json:"disks,omitempty"`
	// Dropped has a bit for each target that will not be released, although the queue is open.
	Dropped []byte `json:"dropped,omitempty"`
	// Closed says that no more will be released.
	Closed bool `json:"closed,omitempty"`
}

// hasBit and withBit treat a byte slice as a set of targets.
func hasBit(bits []byte, i int) bool { return i/8 < len(bits) && bits[i/8]&(1<<(i%8)) != 0 }

func withBit(bits []byte, i int) []byte {
	bits = append(bits, make([]byte, max(i/8+1-len(bits), 0))...)
	bits[i/8] |= 1 << (i % 8)
	return bits
}

// loadQueue finds out which targets are still held, and which disk the others are bound to.
func (d *delivery) loadQueue() (err error) {
	d.queue, err = work.State[queueState](d.claim)
	if err != nil {
		return err
	}

	for i, agent := range d.job.Targets {
		_, offline := slices.BinarySearch(d.job.Offline, agent)
		t := &d.targets[i]
		t.deadline, t.lastHeard = d.deadline, time.Now()
		t.held = offline && !d.claim.Restored() && !hasBit(d.queue.Released, i)
		if disk, moved := d.queue.Disks[i]; moved {
			t.disk = disk
		}
	}
	return nil
}

// settleQueue releases the job to the held agents that have come up, or gives them their outcome once it is too late.
func (d *delivery) settleQueue(ctx context.Context, action bus.Action) (outcomes []jobs.Entry, err error) {
	var arrived []int
	for i, result := range d.report.Results {
		t := &d.targets[i]
		if !t.held || t.outcomeStored || result.Outcome != jobs.Pending {
			continue
		}

		if outcome, reason := d.heldOutcome(i, action); outcome != "" {
			t.outcomeStored, d.queue.Dropped = true, withBit(d.queue.Dropped, i)
			d.queue.Closed = d.queue.Closed || action != bus.Run
			outcomes = append(outcomes, d.outcome(result.Agent, outcome, reason))
		} else if d.hasConnected(result.Agent) {
			arrived = append(arrived, i)
		}
	}

	// The change is committed before anything is sent, so that a successor knows who may have the job.
	released := len(arrived) > 0 && d.mayStartMore(ctx) && d.release(arrived)
	if released || len(outcomes) > 0 {
		err = work.Commit(ctx, d.claim, d.queue)
	}
	return outcomes, err
}

// heldOutcome returns the outcome of a held target that will not get the job, or nothing.
func (d *delivery) heldOutcome(i int, action bus.Action) (jobs.Outcome, string) {
	switch {
	case action == bus.Cancel:
		return jobs.Cancelled, "it was cancelled before the agent connected"
	case d.revoked != "":
		return jobs.Cancelled, d.revoked
	case d.keyChanged(i):
		return jobs.Undelivered, reasonKeyGone
	case d.job.QueueFor == 0 && (action == bus.Withdraw || hasBit(d.queue.Dropped, i) || !d.awaitsAway()):
		return jobs.Undelivered, jobs.ReasonOffline
	case action == bus.Withdraw:
		return jobs.Undelivered, fmt.Sprintf("the agent did not connect within %v", d.job.QueueFor)
	case hasBit(d.queue.Dropped, i):
		return jobs.Undelivered, reasonKeyGone
	}

	return "", ""
}

// release binds held targets to the disks that hold their ids now, and reports whether there were any.
func (d *delivery) release(arrived []int) (released bool) {
	for _, i := range arrived {
		if d.keyChanged(i) {
			continue
		}

		t := &d.targets[i]
		t.held, t.lastHeard, t.since, released = false, time.Now(), time.Now(), true
		d.queue.Released = withBit(d.queue.Released, i)

		if disk := d.Fleet.Presence(d.job.Targets[i]).Holder.Disk; disk != t.disk {
			if d.queue.Disks == nil {
				d.queue.Disks = map[int]int{}
			}
			t.disk, d.queue.Disks[i] = disk, disk
		}
	}

	return released
}

// awaitsAway reports whether the agents that had only just gone still have time to come back.
func (d *delivery) awaitsAway() bool { return time.Since(d.created) < d.job.AwayFor }

// hasConnected requires a heartbeat, since a controller that has just started only assumes who is up.
func (d *delivery) hasConnected(agent string) bool {
	presence := d.Fleet.Presence(agent)
	return presence.TakesJobs() && !presence.Heard.IsZero()
}
