package dispatch

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/brinemesh/brine/controller/internal/clock"
	"github.com/brinemesh/brine/controller/internal/fleet"
	"github.com/brinemesh/brine/controller/internal/site"
	"github.com/brinemesh/brine/controller/internal/work"
	"github.com/brinemesh/brine/internal/host/retry"
	"github.com/brinemesh/brine/internal/protocol/bus"
	"github.com/brinemesh/brine/internal/protocol/jobs"
)

// An order that shows no effect is sent again, at gaps that double between these.
const (
	firstResend = 2 * time.Second
	lastResend  = 8 * time.Second
	// resendPerTarget lengthens the first gap, since asking again would only slow a large fleet's returns.
	resendPerTarget = time.Millisecond
)

// delivery sends one job to its targets.
type delivery struct {
	*owner
	job     *jobs.Job
	request []byte
	queue   queueState
	targets []target
	// created and deadline are the job's, on this controller's clock.
	created, deadline time.Time
	// revoked says why the job's user may start nothing more, or is empty.
	revoked           string
	revocationChecked time.Time
}

// target is the delivery to one of Job.Targets.
type target struct {
	// held says that the job waits for the agent to connect, or for a slot, and was never sent.
	held bool
	// disk is the only one that may be sent an order, unless the target is held.
	disk int
	// since and deadline are the first and the last moment at which the agent may take the job.
	since, deadline time.Time
	// outcomeStored says that an outcome has been stored, and is yet to be read.
	outcomeStored bool
	// lastHeard is when the agent last mentioned the job, or when the wait for that began. answered says that it has.
	lastHeard time.Time
	answered  bool

	last     sentOrder
	resendAt time.Time
	backoff  *retry.Backoff
}

// sentOrder is the last order and where it went. If any of it would differ now, the next order goes out at once.
type sentOrder struct {
	action     bus.Action
	instance   string
	connection bus.Connection
}

func (o *owner) newDelivery() *delivery {
	job := o.report.Job
	d := &delivery{
		owner: o, job: job, request: forAgents(job), targets: make([]target, len(job.Targets)),
		created: clock.Local(job.Created), deadline: clock.Local(job.Deadline),
	}

	for i, agent := range job.Targets {
		d.targets[i].disk, d.targets[i].since = job.Disks[agent], d.created
	}
	return d
}

func (o *owner) deliver(ctx context.Context) error {
	d := o.newDelivery()
	if err := d.loadQueue(); err != nil {
		return err
	}

	d.revocationChecked = time.Now()

	// An adopted job may have waited for long, and its user may be gone by now.
	if !o.isJustSubmitted() {
		if err := d.checkRevocation(ctx); err != nil {
			return err
		}
	}
	return o.follow(ctx, func() error { return d.step(ctx) })
}

func (d *delivery) action(tooLate bool) bus.Action {
	switch {
	case d.report.CancelledBy != "":
		return bus.Cancel
	case tooLate, d.revoked != "":
		return bus.Withdraw
	}
	return bus.Run
}

func (d *delivery) step(ctx context.Context) error {
	tooLate := d.queue.Closed || time.Now().After(d.deadline)
	d.pollRevocation(ctx)

	action := d.action(tooLate)
	outcomes, err := d.settleQueue(ctx, action)
	if err != nil {
		return err
	}
	storing := d.DiskQuota.Check() == nil
	for i, result := range d.report.Results {
		if t := &d.targets[i]; result.Outcome == jobs.Pending && !t.held && !t.outcomeStored {
			outcomes = append(outcomes, d.sendIfDue(i, action, storing)...)
		}
	}
	return d.storeOutcomesAsOwner(ctx, outcomes)
}

// sendIfDue sends a target its order if that is due, and returns its outcome if it is now lost.
func (d *delivery) sendIfDue(i int, action bus.Action, storing bool) []jobs.Entry {
	t, result := &d.targets[i], &d.report.Results[i]
	presence := d.Fleet.Presence(result.Agent)
	bound := d.isBound(i, presence)
	runs := bound && presence.Runs(d.id)
	known := runs || bound && presence.HasUnsent(d.id)

	// While the store refuses returns, one that waits in an outbox must not keep its job, and so all history, alive.
	if (runs || known && storing) && presence.Heard.After(t.lastHeard) {
		t.lastHeard, t.answered = presence.Heard, true
	}

	// An agent that never answered is not lost while it may still take the job: it is sent a withdrawal first.
	overdue := result.Outcome == jobs.Pending && !t.outcomeStored && time.Since(t.lastHeard) > d.LostAfter
	switch {
	case overdue && !bound:
		t.outcomeStored = true
		return []jobs.Entry{d.outcome(result.Agent, jobs.Lost, reasonOtherDisk)}
	case overdue && (t.answered || action != bus.Run):
		t.outcomeStored = true
		reason := fmt.Sprintf("no word from the agent for %v", d.LostAfter)
		return []jobs.Entry{d.outcome(result.Agent, jobs.Lost, reason)}
	case bound && presence.Up && (!known || runs && action == bus.Cancel):
		d.send(result.Agent, t, action, presence)
	case runs && presence.Up && d.revoked != "":
		// A heartbeat does not tell whether the job still waits for a slot.
		d.send(result.Agent, t, bus.Recall, presence)
	}
	return nil
}

// storeOutcomesAsOwner is conclude, but first proves that the job is still this controller's if any agent is to be
// called lost.
func (d *delivery) storeOutcomesAsOwner(ctx context.Context, outcomes []jobs.Entry) error {
	if slices.ContainsFunc(outcomes, func(e jobs.Entry) bool { return e.Outcome == jobs.Lost }) {
		// An owner that was frozen has heard nothing either, and its job may have a new owner.
		if err := work.Commit(ctx, d.claim, d.queue); err != nil {
			return err
		}
	}
	return d.storeOutcomes(ctx, outcomes)
}

func (d *delivery) send(agent string, t *target, action bus.Action, presence fleet.Presence) {
	now := clock.Now()
	order := bus.Order{
		Action: action, JID: string(d.id), Age: time.Since(t.since),
		Sent: now.Unix(), Expires: now.Add(time.Until(t.deadline)).Round(time.Millisecond).Unix(),
	}

	switch {
	case action == bus.Report, action == bus.Run && presence.Heard.IsZero():
		// The deadline is given on the agent's clock, which only a heartbeat tells.
		order = bus.Order{Action: bus.Report}
	case action == bus.Run:
		order.Deadline = presence.Clock() + time.Until(t.deadline)
		order.Request = d.request
		if len(d.request) > bus.MaxOrder {
			order.Request, order.Size = nil, len(d.request)
		}
	}

	// Only an unchanged order backs off.
	next := sentOrder{order.Action, presence.Instance, presence.Connection}
	if next != t.last || t.backoff == nil {
		first := min(firstResend+time.Duration(len(d.targets))*resendPerTarget, lastResend)
		t.last, t.backoff = next, retry.NewBackoff(first, lastResend)
	} else if time.Now().Before(t.resendAt) {
		return
	}

	t.resendAt = time.Now().Add(t.backoff.Next())

	if presence.Site != "" {
		order.Request, order.Size = nil, 0 // the site fetches the job once
		addressed := site.Order{Agent: agent, Instance: presence.Instance, Order: order, Disk: &t.disk}
		_ = site.OpOrder.Send(d.Hub, presence.Site, site.Instance, addressed)
		return
	}
	_ = bus.OpOrder.Send(d.Hub, agent, presence.Instance, order) // it is sent again
}
