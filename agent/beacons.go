package agent

import (
	"context"

	"github.com/brinemesh/brine/agent/internal/beacon"
	"github.com/brinemesh/brine/internal/lang/value"
)

func (in *instance) newBeacons() *beacon.Engine {
	s := in.settings
	return beacon.New(beacon.Options{
		Env: in.env, Configured: s.Beacons, Dir: s.DataDir, Loop: s.LoopInterval, Emit: in.sendUnwrapped,
		Lookup: in.customBeacon, Provided: func(context.Context) []string { return in.extensions.Beacons() },
	})
}

// sendUnwrapped sends data without the wrapping that other events get, as Salt does a beacon's.
func (in *instance) sendUnwrapped(tag string, data *value.Dict) error {
	entry, err := eventEntry(tag, data)
	if err != nil {
		return err
	}
	in.reactor.Hear(context.Background(), entry)
	return in.outbox.PutOnDisk(entry)
}
