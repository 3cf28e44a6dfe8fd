package announce

import (
	"context"

	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/protocol/jobs"
)

// Record stores the event of an admin's action before the admin is answered, so that a crash cannot leave the action
// off the record. If the store does not take the event now, it is queued.
func (a *Announcer) Record(ctx context.Context, tag string, data *value.Dict) {
	if Store(ctx, a.ledger, tag, data) != nil {
		a.Fire(tag, data)
	}
}

// Store stores an event at once, for a command that has the store and no running controller.
func Store(ctx context.Context, ledger *jobs.Ledger, tag string, data *value.Dict) error {
	encoded, err := value.EncodeCBOR(data)
	if err != nil {
		return err
	}
	return ledger.Append(ctx, []jobs.Entry{{Kind: jobs.KindEvent, Tag: tag, Data: encoded}})
}
