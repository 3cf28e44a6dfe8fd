package orchestrate

import (
	"cmp"
	"context"
	"errors"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/protocol/jobs"
)

// batchOf returns the batch that an order asks for, or nil. It reads the options as the command line does.
func (o *Orchestrator) batchOf(ctx context.Context, order function.Order) (*jobs.Batch, error) {
	batch := &jobs.Batch{
		Size: jobs.Amount(order.Batch), Wait: order.BatchWait, Failhard: order.Failhard, Canary: order.Canary,
		MaxFailures: jobs.Amount(order.MaxFailures), SkipLost: order.SkipLost, RestartTimeout: order.RestartTimeout,
		FalseFails: order.FalseFails,
	}

	guarded := order.SafeLimit > 1
	if batch.Size == "" && guarded && (order.Subset == 0 || order.Subset >= order.SafeLimit) {
		matched, _, err := o.Dispatch.Fleet.Resolve(ctx, order.Target)
		if err != nil {
			return nil, err
		}
		if len(matched) >= order.SafeLimit {
			batch.Size = jobs.Amount(cmp.Or(order.SafeSize, o.Settings.BatchSafeSize, "1"))
		}
	}

	if batch.Canary != 0 {
		batch.Size = cmp.Or(batch.Size, "100%")
	}

	switch {
	case batch.Size != "":
		return batch, nil
	case !guarded && (batch.MaxFailures != "" || batch.SkipLost || batch.RestartTimeout != 0):
		return nil, errors.New("max_failures, skip_lost and restart_timeout need batch")
	}
	return nil, nil
}
