package agent

import (
	"context"
	"fmt"
	"time"

	"github.com/brinemesh/brine/internal/lang/value"
)

// fireStart fires the start events, once the agent can take the jobs that react to them.
func (d *service) fireStart() {
	extra := value.NewDict()
	if names := d.settings.StartEventGrains; len(names) > 0 {
		chosen := value.NewDict()
		for _, name := range names {
			if grain, ok := d.grains.All().Get(name); ok {
				chosen.Set(name, grain)
			}
		}
		extra.Set("grains", chosen)
	}

	text := value.Str(fmt.Sprintf("Minion %s started at %s", d.settings.ID, time.Now().Format(time.ANSIC)))
	if d.settings.LegacyStartupEvents {
		d.fireTransient("minion_start", text, extra)
	}
	d.fireTransient("salt/minion/"+d.settings.ID+"/start", text, extra)
}

// fireTransient fires an event that is not worth keeping over a restart.
func (d *service) fireTransient(tag string, data value.Value, extra *value.Dict) {
	entry, err := d.event(tag, data, extra)
	if err != nil {
		d.log.Error().Err(err).Str("tag", tag).Msg("an event cannot be sent")
		return
	}
	d.reactor.Hear(context.Background(), entry)
	d.outbox.PutInMemory(entry)
}

// sendPings serves ping_interval for as long as a link lasts, so that an outage leaves no pile of pings.
func (d *service) sendPings(ctx context.Context) {
	every(ctx, d.settings.PingInterval, func() { d.fireTransient("minion_ping", value.Str("ping"), nil) })
}

// fireLocally gives an event to this agent's reactor alone.
func (d *service) fireLocally(ctx context.Context, tag string, data *value.Dict) error {
	entry, err := eventEntry(tag, data)
	if err == nil {
		d.reactor.Hear(ctx, entry)
	}
	return err
}

// fireLinkEvent fires one of Salt's local events about the connection.
func (d *service) fireLinkEvent(tag, address string) {
	data := value.NewDict().Set("master", value.Str(address))
	_ = d.fireLocally(context.Background(), tag, data) // a text always encodes
}
