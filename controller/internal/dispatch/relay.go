package dispatch

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/brinemesh/brine/controller/internal/clock"
	"github.com/brinemesh/brine/controller/internal/site"
	"github.com/brinemesh/brine/controller/internal/work"
	"github.com/brinemesh/brine/internal/protocol/bus"
	"github.com/brinemesh/brine/internal/protocol/jobs"
)

// KindRelay is the work of a site's copy of a job from above.
const KindRelay work.Kind = "relay"

// Share returns a job as a site beneath this mesh is told of it.
func (d *Dispatcher) Share(ctx context.Context, syndic string, id jobs.ID) (share site.Share, err error) {
	refusal := bus.Errorf(bus.NotFound, "site %s has no such job", site.Name(syndic))
	if id.Check() != nil {
		return share, refusal
	}

	job, err := d.Ledger.Job(ctx, id)
	if bus.CodeOf(err) == bus.NotFound {
		return share, refusal
	}
	if err != nil {
		return share, err
	}

	share = site.Share{Job: jobs.Job{ID: id, Request: job.Request}, TakeFor: job.Deadline.Sub(clock.Now())}
	if len(job.Target.IDs) > maxListedIDs {
		share.Job.Target.IDs = append(slices.Clone(job.Target.IDs[:maxListedIDs]), "...")
	}
	if job.Deadline.IsZero() {
		share.Job.Batch = &jobs.Batch{} // this is the copy of one
	}

	for _, agent := range job.Targets {
		_, offline := slices.BinarySearch(job.Offline, agent)
		mayGetIt := !offline || job.IsAway(agent) || job.QueueFor > 0 || job.Batch != nil
		if d.Fleet.SiteOf(agent) == syndic && job.IsFor(agent) && mayGetIt {
			share.Job.Targets = append(share.Job.Targets, agent)
		}
	}

	if len(share.Job.Targets) == 0 || job.Refusal != "" {
		return site.Share{}, refusal
	}
	return share, nil
}

// EndedOf returns those of some jobs that nobody here works on any more.
func (d *Dispatcher) EndedOf(ctx context.Context, _ string, ids []jobs.ID) ([]jobs.ID, error) {
	unfinished, err := d.Work.Unfinished(ctx)
	return slices.DeleteFunc(ids, func(id jobs.ID) bool { return unfinished[string(id)].Key != "" }), err
}

// Relay passes orders from above on to the agents, once their job is stored here. Nothing
// is sent again from here: the job's owner above repeats an order that shows no effect.
func (d *Dispatcher) Relay(ctx context.Context, relay site.Relay) error {
	if relay.JID.Check() != nil || relay.JID.IsRun() {
		return bus.Errorf(bus.Refused, "%.40q is not the id of a controller's job", relay.JID)
	}

	job, err := d.Ledger.Job(ctx, relay.JID)
	if bus.CodeOf(err) == bus.NotFound && relay.Share != nil {
		job, err = d.storeCopy(ctx, relay.JID, relay.Share)
	}

	switch {
	case err != nil:
		return err
	case !job.FromAbove:
		return bus.Errorf(bus.Conflict, "the site has another job with the id %s", job.ID)
	case job.Refusal != "":
		return nil
	}

	sender := &delivery{owner: &owner{Dispatcher: d, id: job.ID}, job: job, request: forAgents(job)}
	for _, order := range relay.Orders {
		// The higher mesh hears a little late that an id has passed to another disk.
		// One of the first release names none.
		disk := *cmp.Or(order.Disk, new(job.Disks[order.Agent]))
		presence := d.Fleet.Presence(order.Agent)
		if presence.Up && presence.Holder.Disk == disk && job.IsFor(order.Agent) {
			once := &target{since: clock.Local(job.Created), deadline: order.Deadline, disk: disk}
			sender.send(order.Agent, once, order.Action, presence)
		}
	}

	if slices.ContainsFunc(relay.Orders, func(order site.Relayed) bool { return order.Action == bus.Cancel }) {
		// Then the cancellation outlasts the link.
		if err := d.Cancel(ctx, jobs.Intervention{ID: job.ID, User: "the higher mesh"}); bus.CodeOf(err) != bus.Refused {
			return err
		}
	}
	return nil
}

// storeCopy stores even a job that the site refuses, so that the refusal is for good, and shows in the history.
func (d *Dispatcher) storeCopy(ctx context.Context, id jobs.ID, share *site.Share) (*jobs.Job, error) {
	job := &jobs.Job{ID: id, Request: share.Job.Request, Created: clock.Now(), FromAbove: true}
	job.Targets = slices.Compact(slices.Sorted(slices.Values(share.Job.Targets)))
	if job.Batch == nil {
		job.Deadline = job.Created.Add(share.TakeFor)
	}

	// A higher mesh gives orders to agents, and never to the site's controllers.
	job.Batch, job.Subset, job.QueueFor, job.Runner, job.Wheel = nil, 0, 0, false, false
	for _, returner := range d.Returners {
		if !slices.Contains(job.Returners, returner) {
			job.Returners = append(job.Returners, returner)
		}
	}

	d.noteAgents(job)
	err := job.Check()
	if err == nil {
		err = d.Gate.ApproveFromAbove(&job.Request)
	}
	if err != nil {
		job.Refusal = "the site refuses it: " + err.Error()
	}
	if err := d.DiskQuota.Check(); err != nil {
		return nil, err
	}

	if err := d.Work.Start(ctx, KindRelay, string(id)); err != nil {
		return nil, bus.Errorf(bus.Unavailable, "%v", err)
	}
	if err := d.Ledger.Begin(ctx, id, job); bus.CodeOf(err) != bus.Conflict {
		return job, err
	}
	if d.Ledger.IsAbandoned(ctx, id) {
		return nil, bus.Errorf(bus.Conflict, "the site has given up the id %s", id)
	}
	return d.Ledger.Job(ctx, id)
}

// ownRelayed owns the copy of a job from above. It never starts the job. Once nobody else will, it asks the agents that
// have not returned to confirm that they never ran it.
func (o *owner) ownRelayed(ctx context.Context) error {
	d, job := o.newDelivery(), o.report.Job
	for i := range d.targets {
		d.targets[i].deadline, d.targets[i].lastHeard = d.created, time.Now()
	}

	return o.follow(ctx, func() error {
		expired := !job.Deadline.IsZero() && time.Now().After(d.deadline)
		action := d.action(o.closed || expired)

		var outcomes []jobs.Entry
		storing := d.DiskQuota.Check() == nil
		for i, result := range o.report.Results {
			switch t := &d.targets[i]; {
			case result.Outcome != jobs.Pending || t.outcomeStored:
			case job.Refusal != "":
				t.outcomeStored = true
				outcomes = append(outcomes, o.outcome(result.Agent, jobs.Undelivered, job.Refusal))
			case action == bus.Run:
				t.lastHeard = time.Now()
			default:
				outcomes = append(outcomes, d.sendIfDue(i, action, storing)...)
			}
		}

		return d.storeOutcomesAsOwner(ctx, outcomes)
	})
}
