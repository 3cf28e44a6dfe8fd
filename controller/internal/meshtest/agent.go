package meshtest

import (
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/protocol/bus"
	"github.com/brinemesh/brine/internal/protocol/jobs"
)

// answerTimeout is how long an agent waits for a controller.
const answerTimeout = 5 * time.Second

// Agent keeps to the agents' side of the protocol, and runs nothing: a job that it takes lasts until Finish.
type Agent struct {
	ID, Instance string
	// Lineage is what its next hello says. An agent with a new Lineage is on a new disk.
	Lineage []string
	// Link is its present connection.
	Link *bus.AgentLink
	// Frozen, while it is set, makes the agent note its orders, and neither follow them nor send anything.
	Frozen atomic.Bool

	mesh    *Mesh
	started time.Time
	seq     atomic.Uint64
	cancel  context.CancelFunc
	beating sync.WaitGroup

	mu     sync.Mutex
	orders []bus.Order
	// seen holds the jobs that it has taken, or has promised never to take.
	seen           map[string]bool
	taken, running []jobs.ID
	outbox         [][]byte
}

// Agent enrols an agent, and returns once it is up.
func (m *Mesh) Agent(id string) *Agent {
	m.t.Helper()
	a := m.NewAgent(id)
	Check(m.t, a.Connect())
	return a
}

// NewAgent has a running controller accept an id's key, and returns a new process on a new disk, not connected.
func (m *Mesh) NewAgent(id string) *Agent {
	m.t.Helper()
	alive := slices.IndexFunc(m.controllers, func(c *Controller) bool { return c.serving.Load() && !c.conn.IsClosed() })
	if alive < 0 {
		m.t.Fatal("no controller is running")
	}
	Check(m.t, m.controllers[alive].Keys.Admit(m.t.Context(), bus.Applicant{ID: id, Key: "the key of " + id}))
	m.Pass(0)

	instance := rand.Text()
	return &Agent{
		ID: id, Instance: instance, Lineage: []string{instance}, mesh: m, started: time.Now(), seen: map[string]bool{},
	}
}

// Connect says hello, and sends heartbeats from then on. It returns the controller's refusal, if any.
func (a *Agent) Connect() error {
	t := a.mesh.t
	t.Helper()
	link := bus.NewAgentLink(a.mesh.connect(), a.ID, a.Instance)
	ctx, cancel := a.mesh.background()
	a.Link, a.cancel = link, cancel
	t.Cleanup(a.Disconnect)

	wake := make(chan struct{}, 1)
	Check(t, bus.OpProbe.Serve(link, func(struct{}) (struct{}, error) { return struct{}{}, nil }))
	Check(t, bus.OpOrder.Serve(link, func(order bus.Order) (struct{}, error) {
		a.follow(order)
		select {
		case wake <- struct{}{}:
		default:
		}
		return struct{}{}, nil
	}))

	if err := a.hello(ctx, link); err != nil {
		return err
	}
	a.beating.Go(func() { a.sendLoop(ctx, link, wake) })
	a.mesh.Pass(0)
	return nil
}

// Disconnect ends the connection, and tells the controllers as the server would. Its jobs go on.
func (a *Agent) Disconnect() {
	connection := a.Link.Connection()
	a.cancel()
	a.beating.Wait()
	a.Link.Close()

	a.mesh.Pass(0)
	for _, c := range a.mesh.controllers {
		c.Fleet.Disconnected(a.ID, connection)
	}
}

func (a *Agent) hello(ctx context.Context, link *bus.AgentLink) error {
	grains, err := value.EncodeCBOR(value.NewDict().Set("id", value.Str(a.ID)))
	if err != nil {
		return err
	}
	hello := bus.Hello{Instance: a.Instance, Lineage: a.Lineage, Grains: grains}
	_, err = bus.OpHello.AskWhole(ctx, link, answerTimeout, hello)
	return err
}

// sendLoop speaks each second, and after each order. What fails is sent again in the next round.
func (a *Agent) sendLoop(ctx context.Context, link *bus.AgentLink, wake <-chan struct{}) {
	for ctx.Err() == nil {
		if !a.Frozen.Load() {
			a.sendOutbox(ctx, link)
			a.beat(ctx, link)
		}

		select {
		case <-wake:
		case <-time.After(bus.BusyHeartbeat):
		case <-ctx.Done():
		}
	}
}

func (a *Agent) beat(ctx context.Context, link *bus.AgentLink) {
	beat := bus.Heartbeat{Instance: a.Instance, Connection: link.Connection(), Clock: time.Since(a.started)}
	for _, id := range a.Running() {
		beat.Running = append(beat.Running, string(id))
	}

	reply, err := bus.OpHeartbeat.AskWhole(ctx, link, answerTimeout, beat)
	if err == nil && reply.NeedsHello {
		_ = a.hello(ctx, link)
	}
}

func (a *Agent) sendOutbox(ctx context.Context, link *bus.AgentLink) {
	a.mu.Lock()
	records := slices.Clone(a.outbox)
	a.mu.Unlock()
	if len(records) == 0 {
		return
	}

	verdicts, err := bus.OpDeliver.AskWhole(ctx, link, answerTimeout, bus.Delivery{Instance: a.Instance, Records: records})
	if err != nil || slices.ContainsFunc(verdicts, func(v bus.Verdict) bool { return v.Status != bus.Stored }) {
		return
	}

	a.mu.Lock()
	defer a.mu.Unlock()
	a.outbox = a.outbox[len(records):]
}

func (a *Agent) follow(order bus.Order) {
	a.mu.Lock()
	defer a.mu.Unlock()

	a.orders = append(a.orders, order)
	if a.Frozen.Load() || order.Action == bus.Report {
		return
	}

	id, seen := jobs.ID(order.JID), a.seen[order.JID]
	a.seen[order.JID] = true
	switch {
	case seen && order.Action == bus.Cancel:
		_ = a.endLocked(id, 1) // it may have ended already
	case seen:
	case order.Action == bus.Run && time.Since(a.started) <= order.Deadline:
		a.taken, a.running = append(a.taken, id), append(a.running, id)
	case order.Action == bus.Cancel:
		a.outbox = append(a.outbox, a.Record(jobs.Entry{Kind: jobs.KindOutcome, JID: id, Outcome: jobs.Cancelled}))
	default:
		a.outbox = append(a.outbox, a.Record(jobs.Entry{Kind: jobs.KindOutcome, JID: id, Outcome: jobs.Undelivered}))
	}
}

func (a *Agent) endLocked(id jobs.ID, retcode int) error {
	i := slices.Index(a.running, id)
	if i < 0 {
		return errors.New(a.ID + " is not running job " + string(id))
	}

	a.running = slices.Delete(a.running, i, i+1)
	a.outbox = append(a.outbox,
		a.Record(jobs.Entry{Kind: jobs.KindReturn, JID: id, Data: jobs.Text(a.ID), Retcode: retcode}))
	return nil
}

// Finish ends a running job, whose return is the agent's id. It lets a second pass, in which that is sent.
func (a *Agent) Finish(id jobs.ID, retcode int) {
	a.mesh.t.Helper()
	a.mu.Lock()
	err := a.endLocked(id, retcode)
	a.mu.Unlock()

	Check(a.mesh.t, err)
	a.mesh.Pass(bus.BusyHeartbeat)
}

// Record gives an entry the agent's next number, and encodes it for a delivery.
func (a *Agent) Record(e jobs.Entry) []byte {
	e.Instance, e.Seq = a.Instance, a.seq.Add(1)
	return bus.Encode(e)
}

// Event returns the record of an event without data.
func (a *Agent) Event(tag string) []byte {
	a.mesh.t.Helper()
	data, err := value.EncodeCBOR(value.NewDict())
	Check(a.mesh.t, err)
	return a.Record(jobs.Entry{Kind: jobs.KindEvent, Tag: tag, Data: data})
}

// Deliver sends records once, past the outbox, and returns their statuses.
func (a *Agent) Deliver(records ...[]byte) (statuses []bus.RecordStatus) {
	t := a.mesh.t
	t.Helper()
	delivery := bus.Delivery{Instance: a.Instance, Records: records}
	verdicts, err := bus.OpDeliver.AskWhole(t.Context(), a.Link, answerTimeout, delivery)
	Check(t, err)

	for _, verdict := range verdicts {
		statuses = append(statuses, verdict.Status)
	}
	return statuses
}

// Taken returns the jobs that the agent has started, in order.
func (a *Agent) Taken() []jobs.ID {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.Clone(a.taken)
}

// Running returns those of Taken that have not ended.
func (a *Agent) Running() []jobs.ID {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.Clone(a.running)
}

// Orders returns each order about a job that has reached the agent, repeats too.
func (a *Agent) Orders(id jobs.ID) []bus.Order {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(a.orders), func(order bus.Order) bool { return order.JID != string(id) })
}
