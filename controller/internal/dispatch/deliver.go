package dispatch

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/brinemesh/brine/bus"
	"github.com/brinemesh/brine/controller/internal/fleet"
	"github.com/brinemesh/brine/controller/internal/site"
	"github.com/brinemesh/brine/controller/internal/work"
	"github.com/brinemesh/brine/jobs"
)

// An order that shows no effect is sent again, at gaps that double between these.
const (
	firstResend = 2 * time.Second
	lastResend  = 8 * time.Second
	// resendPerTarget lengthens the first gap, since asking again would only slow a large fleet's returns.
	resendPerTarget = 500 * time.Microsecond
)

// queueState is what is committed of a job that waits for offline agents. It
// lets any owner tell "never sent" from "perhaps sent".
type queueState struct {
	// Released has a bit for each of Job.Targets that the job may be sent to.
	Released []byte `json:"released,omitempty"`
	// Closed says that no more will be released.
	Closed bool `json:"closed,omitempty"`
}

// delivery sends one job to its targets.
type delivery struct {
	*owner
	job     *jobs.Job
	request []byte
	queue   queueState
	targets []target
}

// target is the delivery to one of Job.Targets.
type target struct {
	// held says that the job waits for the agent to connect, or for a slot, and was never sent.
	held bool
	// deadline is the last moment at which the agent may take the job.
	deadline time.Time
	// concluded says that an outcome has been stored, and is yet to be read.
	concluded bool
	// word is when the agent last spoke of the job, or when the wait for that began.
	word     time.Time
	answered bool

	last     sent
	resendAt time.Time
	gap      time.Duration
}

// sent is an order and where it went. If any of it would differ now, there is no reason to wait.
type sent struct {
	action     bus.Action
	instance   string
	connection bus.Connection
}

func (o *owner) newDelivery() *delivery {
	job := o.report.Job
	return &delivery{owner: o, job: job, request: forAgents(job), targets: make([]target, len(job.Targets))}
}

func (o *owner) deliver(ctx context.Context) error {
	d, job := o.newDelivery(), o.report.Job
	var err error
	if d.queue, err = work.State[queueState](o.claim); err != nil {
		return err
	}
	d.queue.Released = append(d.queue.Released, make([]byte, len(job.Targets)/8+1-len(d.queue.Released))...)
	for i, agent := range job.Targets {
		_, offline := slices.BinarySearch(job.Offline, agent)
		d.targets[i] = target{deadline: job.Deadline, word: time.Now(), held: offline && !o.claim.Restored() && d.queue.Released[i/8]&(1<<(i%8)) == 0}
	}
	return o.follow(ctx, func() error { return d.step(ctx) })
}

func (d *delivery) action(tooLate bool) bus.Action {
	switch {
	case d.report.CancelledBy != "":
		return bus.Cancel
	case tooLate:
		return bus.Withdraw
	}
	return bus.Run
}

func (d *delivery) step(ctx context.Context) error {
	action := d.action(d.queue.Closed || time.Now().After(d.job.Deadline))
	outcomes, err := d.settleQueue(ctx, action)
	if err != nil {
		return err
	}
	storing := d.Room.Check() == nil
	for i, result := range d.report.Results {
		if t := &d.targets[i]; result.Outcome == jobs.Pending && !t.held && !t.concluded {
			outcomes = append(outcomes, d.pursue(i, action, storing)...)
		}
	}
	return d.concludeAsOwner(ctx, outcomes)
}

// pursue sends a target its order if that is due, and returns its outcome if it is now lost.
func (d *delivery) pursue(i int, action bus.Action, storing bool) []jobs.Entry {
	t, result := &d.targets[i], &d.report.Results[i]
	presence := d.Fleet.Presence(result.Agent)
	runs := presence.Runs(d.id)
	known := runs || presence.Holds(d.id)
	// While the store refuses returns, one that waits in an outbox must not keep its job, and so all history, alive.
	if (runs || known && storing) && presence.Heard.After(t.word) {
		t.word, t.answered = presence.Heard, true
	}
	switch {
	case result.Outcome == jobs.Pending && !t.concluded && time.Since(t.word) > d.LostAfter && (t.answered || action != bus.Run):
		t.concluded = true
		return []jobs.Entry{d.outcome(result.Agent, jobs.Lost, fmt.Sprintf("no word from the agent for %v", d.LostAfter))}
	case presence.Up && (!known || runs && action == bus.Cancel):
		d.send(result.Agent, t, action, presence)
	}
	return nil
}

func (d *delivery) concludeAsOwner(ctx context.Context, outcomes []jobs.Entry) error {
	if slices.ContainsFunc(outcomes, func(e jobs.Entry) bool { return e.Outcome == jobs.Lost }) {
		// An owner that was frozen has heard nothing either, and its job may have a new owner.
		if err := work.Commit(ctx, d.claim, d.queue); err != nil {
			return err
		}
	}
	return d.conclude(ctx, outcomes)
}

// settleQueue releases the job to the held agents that have come up, or gives them their outcome once it is too late.
func (d *delivery) settleQueue(ctx context.Context, action bus.Action) (outcomes []jobs.Entry, err error) {
	changed := false
	for i, result := range d.report.Results {
		t := &d.targets[i]
		switch {
		case !t.held || t.concluded || result.Outcome != jobs.Pending:
			continue
		case action == bus.Cancel:
			t.concluded, d.queue.Closed = true, true
			outcomes = append(outcomes, d.outcome(result.Agent, jobs.Cancelled, "it was cancelled before the agent connected"))
		case action == bus.Withdraw:
			t.concluded, d.queue.Closed = true, true
			outcomes = append(outcomes, d.outcome(result.Agent, jobs.Undelivered, fmt.Sprintf("the agent did not connect within %v", d.job.QueueFor)))
		case d.hasConnected(result.Agent):
			t.held, t.word = false, time.Now()
			d.queue.Released[i/8] |= 1 << (i % 8)
		default:
			continue
		}
		changed = true
	}
	if changed {
		err = work.Commit(ctx, d.claim, d.queue)
	}
	return outcomes, err
}

// hasConnected wants a heartbeat: a controller that has just started only assumes who is up.
func (d *delivery) hasConnected(agent string) bool {
	presence := d.Fleet.Presence(agent)
	return presence.TakesJobs() && !presence.Heard.IsZero()
}

func (d *delivery) send(agent string, t *target, action bus.Action, presence fleet.Presence) {
	order := bus.Order{Action: action, JID: string(d.id), Sent: time.Now().Unix(), Expires: t.deadline.Unix()}
	switch {
	case action == bus.Report, action == bus.Run && presence.Heard.IsZero():
		// The deadline is given on the agent's clock, which only a heartbeat tells.
		order = bus.Order{Action: bus.Report}
	case action == bus.Run:
		order.Deadline = presence.Clock() + time.Until(t.deadline)
		if order.Request = d.request; len(d.request) > bus.MaxInline {
			order.Request, order.Size = nil, len(d.request)
		}
	}
	if now := (sent{order.Action, presence.Instance, presence.Connection}); now != t.last {
		t.last, t.gap = now, min(firstResend+time.Duration(len(d.targets))*resendPerTarget, lastResend)
	} else if time.Now().Before(t.resendAt) {
		return
	}
	t.resendAt, t.gap = time.Now().Add(t.gap), min(2*t.gap, lastResend)
	if presence.Site != "" {
		order.Request, order.Size = nil, 0 // the site fetches the job once
		_ = site.OpOrder.Send(d.Hub, presence.Site, site.Instance, site.Order{Agent: agent, Instance: presence.Instance, Order: order})
		return
	}
	_ = bus.OpOrder.Send(d.Hub, agent, presence.Instance, order) // it is sent again
}
