package announce

import (
	"context"
	"fmt"

	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/protocol/jobs"
	"github.com/brinemesh/brine/internal/sls/reaction"
)

// Sender is the function.Events of functions that run on the controller.
type Sender struct{ Ledger *jobs.Ledger }

// Send returns once the event is stored.
func (s Sender) Send(ctx context.Context, tag string, data value.Value) error {
	if err := jobs.CheckTag(tag); err != nil {
		return err
	}

	encoded, err := value.EncodeCBOR(data)
	if err != nil {
		return err
	}
	if len(encoded) > jobs.MaxEvent {
		return fmt.Errorf("the event takes %d bytes, over the limit of %d MiB", len(encoded), jobs.MaxEvent>>20)
	}

	event := jobs.Entry{Kind: jobs.KindEvent, Tag: tag, Data: encoded, Cause: reaction.Cause(ctx)}
	return s.Ledger.AppendWithRetry(ctx, []jobs.Entry{event})
}
