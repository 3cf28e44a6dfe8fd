package dispatch

// A job is for the agents that its user could name when it was made. This file keeps it from machines that get the same
// ids later, and from going on for a user who has lost the grant.

import (
	"cmp"
	"context"
	"time"

	"github.com/brinemesh/brine/controller/internal/fleet"
	"github.com/brinemesh/brine/internal/protocol/jobs"
)

const (
	reasonKeyGone   = "its key was deleted, rejected or replaced while the job waited"
	reasonOtherDisk = "its id has passed to another key or disk, which cannot know whether the job ran"

	// recentlyGone is how long after it has gone an agent is waited for, unless the job's timeout is longer.
	recentlyGone = 15 * time.Second
	// timeToSend is how long an agent that comes back at the last moment has to take the job.
	timeToSend = 5 * time.Second
	// revocationsEvery is how often an owner asks whether its job may go on.
	revocationsEvery = time.Second
)

// noteAgents records who holds the ids of a new job's targets, and which of those that are offline it waits for.
func (d *Dispatcher) noteAgents(job *jobs.Job) {
	wait := cmp.Or(max(job.Timeout, 0), d.Fleet.Settings.Timeout)
	recently := min(max(wait, recentlyGone), d.LostAfter)
	for _, agent := range job.Offline {
		if d.Fleet.WasUpWithin(agent, recently) {
			job.Away, job.AwayFor = append(job.Away, agent), wait
		}
	}

	end := job.Created.Add(wait + timeToSend)
	if len(job.Away) > 0 && job.QueueFor == 0 && end.After(job.Deadline) {
		job.Deadline = end
	}

	job.Disks = map[string]int{}
	for _, agent := range job.Targets {
		if disk := d.Fleet.Record(agent).Holder.Disk; disk != 0 {
			job.Disks[agent] = disk
		}
	}

	// Only the keys of targets that wait are noted. The others get the job at once, and another key would bring another
	// disk.
	waiting := job.Away
	if job.Batch != nil {
		waiting = job.Targets
	} else if job.QueueFor > 0 {
		waiting = job.Offline
	}
	job.Keys = map[string]uint64{}
	for _, agent := range waiting {
		if key, _ := d.Fleet.KeyOf(agent); key != 0 {
			job.Keys[agent] = key
		}
	}
}

// keyChanged reports whether a target's id has lost the key that the job was made for.
func (d *delivery) keyChanged(i int) bool {
	agent := d.job.Targets[i]
	key, accepted := d.Fleet.KeyOf(agent)
	then := d.job.Keys[agent]
	return !accepted || then != 0 && key != 0 && key != then
}

// isBound reports whether a target's id is held by the disk that may have been sent the job.
// No other can say whether the job has run, so no other gets any order about it.
func (d *delivery) isBound(i int, presence fleet.Presence) bool {
	_, waited := d.job.Keys[d.job.Targets[i]]
	if waited && d.keyChanged(i) {
		return false
	}
	return presence.Holder.Disk == d.targets[i].disk
}

// mayStartMore is asked right before the job goes to a target that has waited. If the store cannot answer, it reports
// false, and is asked again later.
func (d *delivery) mayStartMore(ctx context.Context) bool {
	return d.Fleet.Sync(ctx) == nil && d.checkRevocation(ctx) == nil && d.revoked == ""
}

// pollRevocation keeps revoked current.
func (d *delivery) pollRevocation(ctx context.Context) {
	if d.revoked == "" && time.Since(d.revocationChecked) > revocationsEvery {
		_ = d.checkRevocation(ctx) // it is asked again before anything starts
	}
}

func (d *delivery) checkRevocation(ctx context.Context) error {
	d.revocationChecked = time.Now()
	reason, err := d.Gate.Revoked(ctx, d.job)
	d.revoked = cmp.Or(d.revoked, reason)
	return err
}

// isJustSubmitted reports whether the job's submission, which the gate has just approved, still waits here.
func (o *owner) isJustSubmitted() bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.awaited[o.id] != nil && o.report.Job.Parent == ""
}
