package agent

import (
	"context"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/brinemesh/brine/agent/internal/lineage"
	"github.com/brinemesh/brine/agent/internal/remote"
	"github.com/brinemesh/brine/internal/daemon/version"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/protocol/bus"
)

const (
	// A link is left after maxMisses requests in a row that made no progress for answerTimeout.
	answerTimeout = 3 * time.Second
	maxMisses     = 3
	retryPause    = 300 * time.Millisecond
)

// session takes orders, and sends the outbox and heartbeats, for as long as a link is good.
func (d *service) session(ctx context.Context, link *bus.AgentLink) error {
	// The fetching of a large job outlasts the link, and goes on over the next.
	client, fetching := remote.Client{Link: d.uplink.Link, Outage: contentOutage}, context.WithoutCancel(ctx)
	err := bus.OpOrder.ServeQuickly(link, func(order bus.Order) (struct{}, error) {
		fetch := func(chunk bus.Chunk) ([]byte, error) { return client.JobChunk(fetching, chunk, order.Size) }
		d.runner.HandleOrder(order, fetch)
		return struct{}{}, nil
	})

	if err == nil {
		err = bus.OpProbe.ServeQuickly(link, func(struct{}) (struct{}, error) { return struct{}{}, nil })
	}
	if err != nil {
		return err
	}
	defer d.connected.Store(false)

	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return d.outbox.Send(ctx, link) })
	group.Go(func() error { return d.sendHeartbeats(ctx, link) })
	if d.settings.PingInterval > 0 {
		group.Go(func() error {
			d.sendPings(ctx)
			return nil
		})
	}
	return group.Wait()
}

func (d *service) askForHeartbeat(atOnce bool) {
	if atOnce {
		select {
		case d.urgent <- struct{}{}:
		default:
		}
		return
	}

	if !d.busyCheckPending.Swap(true) {
		// Most jobs have returned by then, and a heartbeat from each agent would double their cost.
		// If a return is stuck, the job's owner asks.
		time.AfterFunc(bus.BusyHeartbeat, func() {
			d.busyCheckPending.Store(false)
			if running, _ := d.runner.State(); len(running) > 0 {
				d.askForHeartbeat(true)
			}
		})
	}
}

func (d *service) sendHeartbeats(ctx context.Context, link *bus.AgentLink) error {
	address, connected := link.Address(), false
	defer func() {
		if connected {
			d.fireLinkEvent("__master_disconnected", address)
		}
	}()

	for misses := 0; ; {
		working, err := d.sendHeartbeat(ctx, link)
		if err == nil && !connected {
			connected = true
			d.fireLinkEvent("__master_connected", address)
		}

		d.connected.Store(err == nil)
		gap := bus.IdleHeartbeat
		switch {
		case ctx.Err() != nil:
			return nil
		case err != nil:
			misses++
			if misses == maxMisses || bus.CodeOf(err) == bus.Refused {
				return err
			}
			gap = retryPause
		case working:
			misses, gap = 0, bus.BusyHeartbeat
		default:
			misses = 0
		}

		if alive := d.settings.MasterAliveInterval; alive > 0 {
			gap = min(gap, alive)
		}

		select {
		case <-d.urgent:
		case <-time.After(gap):
		case <-ctx.Done():
		}
	}
}

func (d *service) heartbeat(link *bus.AgentLink) bus.Heartbeat {
	heartbeat := bus.Heartbeat{Instance: d.id, Connection: link.Connection(), Clock: d.clock(), Wall: time.Now().Unix()}
	heartbeat.Running, heartbeat.Leaving = d.runner.State()
	heartbeat.Unsent, heartbeat.BesideSalt = d.outbox.Unsent(), d.salt.Active()
	return heartbeat
}

// sendHeartbeat sends one heartbeat, and a hello if the answer calls for one.
func (d *service) sendHeartbeat(ctx context.Context, link *bus.AgentLink) (working bool, err error) {
	heartbeat := d.heartbeat(link)
	pulse, err := bus.OpHeartbeat.AskWhole(ctx, link, answerTimeout, heartbeat)
	if err != nil {
		return false, err
	}

	d.helloMu.Lock()
	defer d.helloMu.Unlock()

	if pulse.NeedsHello || pulse.Digest != d.welcomeDigest {
		if err := d.helloLocked(ctx, link); err != nil {
			return false, err
		}
	}

	d.uplink.Working()
	d.uplink.SetSpread(pulse.Spread)
	d.announced.Do(d.announce)
	return len(heartbeat.Running)+len(heartbeat.Unsent) > 0, nil
}

func (d *service) helloLocked(ctx context.Context, link *bus.AgentLink) error {
	d.welcomeDigest = ""
	grains, err := value.EncodeCBOR(d.grains.All())
	if err != nil {
		return bus.Errorf(bus.Refused, "the grains cannot be sent: %v", err)
	}

	// The usual heartbeats wait for this hello, which a slow line may take long over.
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go every(ctx, 2*bus.BusyHeartbeat, func() {
		_, _ = bus.OpHeartbeat.AskWhole(ctx, link, answerTimeout, d.heartbeat(link))
	})

	welcome, err := bus.OpHello.Ask(ctx, link, 2*answerTimeout, bus.Hello{
		Instance: d.id, Version: version.Brine(), Grains: grains, Address: link.LocalAddress(),
		Saltenv: d.settings.Saltenv, Pillarenv: d.settings.Pillarenv,
		Lineage: d.lineage.Instances(), Copied: d.lineage.Copied(), Boot: lineage.Boot(),
	})
	if err == nil {
		d.welcomeDigest = welcome.Digest
		d.uplink.Learn(welcome)
	}
	return err
}

// grainsChanged tells the mesh before it returns, so that the next job's target sees the change.
// If it cannot, the next heartbeat does.
func (d *service) grainsChanged(ctx context.Context, _ *value.Dict) error {
	if d.uplink == nil {
		return nil
	}

	d.helloMu.Lock()
	defer d.helloMu.Unlock()

	d.welcomeDigest = ""
	waiting, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()

	if link, err := d.uplink.Link(waiting); err == nil {
		if err := d.helloLocked(ctx, link); bus.CodeOf(err) == bus.Refused {
			return err
		}
	}
	return nil
}

// announce marks the first welcome.
func (d *service) announce() {
	if d.device == nil { // a proxy agent first gets its device's grains
		d.fireStart()
	}
	close(d.accepted)
	if d.admitted != nil {
		d.admitted()
	}
}
