package syndic

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"github.com/brinemesh/brine/controller/internal/dispatch"
	"github.com/brinemesh/brine/controller/internal/site"
	"github.com/brinemesh/brine/controller/internal/work"
	"github.com/brinemesh/brine/internal/host/retry"
	"github.com/brinemesh/brine/internal/protocol/bus"
	"github.com/brinemesh/brine/internal/protocol/jobs"
)

const (
	// maxWaiting bounds the orders that wait to be relayed. One that is dropped comes again.
	maxWaiting = 2 * site.MaxAgents
	// maxRelayed keeps the orders of one request within a message, however long the ids are.
	maxRelayed = 1024
	// closeEvery is how often the higher mesh is asked which jobs it is done with.
	closeEvery = 2 * time.Second
	// shareWait is how long other jobs wait for one that is being fetched.
	shareWait = time.Second
	// shareOutage is how long the fetching of a job that broke off waits to go on.
	shareOutage = 45 * time.Second
)

// downstream passes orders from above to the site's controllers, job by job, as they came.
type downstream struct {
	*session
	roster  *roster
	waiting chan *waitingOrder
	// refusals numbers the outcomes that the syndic states itself.
	refusals atomic.Uint64
}

type waitingOrder struct {
	jid jobs.ID
	site.Relayed
}

func newDownstream(s *session, roster *roster) *downstream {
	return &downstream{session: s, roster: roster, waiting: make(chan *waitingOrder, maxWaiting)}
}

func (d *downstream) listen(ctx context.Context) error {
	return errors.Join(
		site.OpOrder.Serve(d.link, func(order site.Order) (struct{}, error) {
			d.take(order)
			return struct{}{}, nil
		}),
		site.OpMatch.Serve(d.link, func(query site.Query) ([]string, error) {
			return site.OpResolve.Call(ctx, d.control, query)
		}),
	)
}

func (d *downstream) take(addressed site.Order) {
	order := addressed.Order
	// The owner's clock is only good for how far off the deadline is.
	deadline := time.Now().Add(time.Duration(order.Expires-order.Sent) * time.Second)
	switch {
	case order.Action == bus.Report, order.Action == bus.Run && addressed.Instance != d.instance:
		d.roster.report(addressed.Agent)
		return
	case order.Action == bus.Run:
		deadline = d.started.Add(order.Deadline)
	}

	d.enqueue(jobs.ID(order.JID), site.Relayed{
		Agent: addressed.Agent, Action: order.Action, Deadline: time.Now().Add(time.Until(deadline)), Disk: addressed.Disk,
	})
}

func (d *downstream) enqueue(jid jobs.ID, order site.Relayed) {
	select {
	case d.waiting <- &waitingOrder{jid, order}:
	default:
	}
}

func (d *downstream) run(ctx context.Context) error {
	for {
		var relays []site.Relay
		latest := map[jobs.ID]int{}
		add := func(order *waitingOrder) {
			i, open := latest[order.jid]
			if !open || len(relays[i].Orders) == maxRelayed {
				i, relays = len(relays), append(relays, site.Relay{JID: order.jid})
				latest[order.jid] = i
			}
			relays[i].Orders = append(relays[i].Orders, order.Relayed)
		}

		select {
		case <-ctx.Done():
			return nil
		case first := <-d.waiting:
			add(first)
		}

		for range len(d.waiting) {
			add(<-d.waiting)
		}

		for _, relay := range relays {
			d.relay(ctx, relay)
		}
	}
}

func (d *downstream) relay(ctx context.Context, relay site.Relay) {
	if d.shares.hold(relay) {
		return
	}
	_, err := site.OpRelay.Call(ctx, d.control, relay)
	if bus.CodeOf(err) != bus.NotFound {
		d.handleRelayError(ctx, relay, err)
		return
	}

	// A large job on a slow line must not hold up the others.
	d.shares.await(relay)
	done := make(chan struct{})
	go func() {
		defer close(done)
		d.relayWithShare(context.WithoutCancel(ctx), relay) // it outlasts the link
	}()

	select {
	case <-done:
	case <-time.After(shareWait):
	}
}

// relayWithShare fetches the job of a relay, and passes on its orders and those that have come meanwhile.
func (d *downstream) relayWithShare(ctx context.Context, relay site.Relay) {
	began := time.Now()
	share, err := d.fetchShare(ctx, relay.JID)

	// An agent may take as long as it needs to fetch a large job that it took in time, and so may its site.
	transfer := time.Since(began)
	if transfer < shareWait || len(bus.Encode(share)) <= bus.MaxOrder {
		transfer = 0
	}

	if err == nil {
		relay.Share, relay.Orders = &share, postponed(d.shares.current(relay.JID), transfer)
		_, err = site.OpRelay.Call(ctx, d.control, relay)
	}
	d.handleRelayError(ctx, relay, err)

	for later := range slices.Chunk(postponed(d.shares.end(relay.JID), transfer), maxRelayed) {
		d.relay(ctx, site.Relay{JID: relay.JID, Orders: later})
	}
}

// fetchShare goes on over later links once a part of the job has come.
func (d *downstream) fetchShare(ctx context.Context, jid jobs.ID) (site.Share, error) {
	var partial bus.Partial
	var giveUp time.Time
	link, began := d.link, time.Now()
	for {
		before, asked := partial.Size(), time.Now()
		share, err := site.OpShare.Resume(ctx, link, beatTimeout, jid, &partial)
		if err == nil {
			share.TakeFor += asked.Sub(began) // as if the first attempt had brought it
			return share, nil
		}

		if partial.Size() > before {
			giveUp = time.Now().Add(shareOutage)
		}
		code := bus.CodeOf(err)
		if code != bus.Unavailable && code != bus.Unknown || time.Now().After(giveUp) || !retry.Pause(ctx, retryPause) {
			return share, err
		}

		waiting, cancel := context.WithDeadline(ctx, giveUp)
		if next, err := d.uplink.Link(waiting); err == nil {
			link = next
		}
		cancel()
	}
}

func postponed(orders []site.Relayed, by time.Duration) []site.Relayed {
	orders = slices.Clone(orders)
	for i := range orders {
		orders[i].Deadline = orders[i].Deadline.Add(by)
	}
	return orders
}

// handleRelayError deals with the error of a relay, if there is one.
func (d *downstream) handleRelayError(ctx context.Context, relay site.Relay, err error) {
	if bus.CodeOf(err) == bus.Conflict {
		err = d.refuse(ctx, relay, err.Error())
	}
	if err != nil && ctx.Err() == nil && d.notice.Fresh(err.Error()) {
		d.log.Warn().Err(err).Str("jid", string(relay.JID)).Msg("a job cannot be passed on, and waits to be sent again")
	}
}

// refuse is for a job whose id is taken here for good, so that no order about it ever reaches an agent.
func (d *downstream) refuse(ctx context.Context, relay site.Relay, reason string) error {
	var delivery bus.Delivery
	for _, order := range relay.Orders {
		delivery.Records = append(delivery.Records, bus.Encode(jobs.Entry{
			Kind: jobs.KindOutcome, JID: relay.JID, Agent: order.Agent, Instance: d.instance, Seq: d.refusals.Add(1),
			Outcome: jobs.Undelivered, Reason: reason,
		}))
	}
	_, err := site.OpDeliver.Ask(ctx, d.link, deliveryTimeout, delivery)
	return err
}

// closeEnded tells the owners of the site's copies when no more orders will come, as when a batch has stopped.
func (d *downstream) closeEnded(ctx context.Context) error {
	bucket := bus.OpenBucket[work.Record](d.control.Store, bus.Work)
	var closed []jobs.ID
	for retry.Pause(ctx, closeEvery) {
		records, _, err := bucket.List(ctx)
		if err != nil {
			continue // the roster notices a store that is gone
		}

		closed = slices.DeleteFunc(closed, func(id jobs.ID) bool { return records[string(id)].Revision == 0 })
		var open []jobs.ID
		for key, record := range records {
			id := jobs.ID(key)
			if record.Value.Kind != dispatch.KindRelay || slices.Contains(closed, id) || len(open) == maxRelayed {
				continue
			}

			// A closing entry must not take the place of a job that is still to be stored.
			if d.isStored(ctx, id) {
				open = append(open, id)
			}
		}

		if len(open) > 0 {
			closed = append(closed, d.close(ctx, open)...)
		}
	}

	return nil
}

func (d *downstream) isStored(ctx context.Context, id jobs.ID) bool {
	job, err := d.ledger.Job(ctx, id)
	return err == nil && job.FromAbove
}

// close returns the jobs that it has closed. Any others come up again in the next round.
func (d *downstream) close(ctx context.Context, open []jobs.ID) []jobs.ID {
	ctx, cancel := context.WithTimeout(ctx, deliveryTimeout)
	defer cancel()

	ended, err := site.OpEnded.Call(ctx, d.link, open)
	ended = slices.DeleteFunc(ended, func(id jobs.ID) bool { return !slices.Contains(open, id) })
	var entries []jobs.Entry
	for _, id := range ended {
		entries = append(entries, jobs.Entry{Kind: jobs.KindClose, JID: id})
	}

	if err != nil || len(entries) == 0 || d.ledger.Append(ctx, entries) != nil {
		return nil
	}
	return ended
}
