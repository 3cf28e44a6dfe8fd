package dispatch

import (
	"cmp"
	"context"

	"github.com/brinemesh/brine/internal/protocol/bus"
	"github.com/brinemesh/brine/internal/protocol/jobs"
)

// Cancel records that a job is to stop. Its owner, wherever that is, reads it there.
func (d *Dispatcher) Cancel(ctx context.Context, asked jobs.Intervention) error {
	report, err := d.Ledger.Report(ctx, asked.ID, false)
	switch {
	case err != nil:
		return err
	case report.CancelledBy == "" && report.Pending() == 0:
		return bus.Errorf(bus.Refused, "job %s has already finished", asked.ID)
	case report.CancelledBy == "":
		if err := d.record(ctx, jobs.KindCancel, asked.ID, asked.User); err != nil {
			return err
		}
	}

	// Paused work has no owner to read the entry.
	return d.resumeIfPaused(ctx, asked.ID)
}

// Pause records that a batch is to start no more agents. No slot is granted after that entry.
func (d *Dispatcher) Pause(ctx context.Context, asked jobs.Intervention) error {
	report, err := d.Ledger.Report(ctx, asked.ID, false)
	switch {
	case err != nil:
		return err
	case report.Job.Batch == nil:
		return bus.Errorf(bus.Refused, "job %s is not a batch, and only a batch can be paused", asked.ID)
	case report.Pending() == 0:
		return bus.Errorf(bus.Refused, "job %s has already finished", asked.ID)
	case report.Batch().Stopped != "":
		return bus.Errorf(bus.Refused, "job %s starts no more agents as it is: %s", asked.ID, report.Batch().Stopped)
	case report.Batch().Paused != "":
		return nil
	}

	return d.record(ctx, jobs.KindPause, asked.ID, cmp.Or(asked.User, "someone")+" asked for that")
}

// Resume lets a paused job go on. One that is running already stays so.
func (d *Dispatcher) Resume(ctx context.Context, asked jobs.Intervention) error {
	report, err := d.Ledger.Report(ctx, asked.ID, false)
	if err == nil && report.Batch().Paused != "" {
		err = d.record(ctx, jobs.KindResume, asked.ID, asked.User)
	}
	if err != nil {
		return err
	}
	return d.resumeIfPaused(ctx, asked.ID)
}

func (d *Dispatcher) record(ctx context.Context, kind jobs.Kind, id jobs.ID, reason string) error {
	if err := d.Ledger.Append(ctx, []jobs.Entry{{Kind: kind, JID: id, Reason: reason}}); err != nil {
		return bus.Errorf(bus.Unknown, "%v", err)
	}
	return nil
}

func (d *Dispatcher) resumeIfPaused(ctx context.Context, id jobs.ID) error {
	if paused, err := d.Work.IsPaused(ctx, string(id)); !paused {
		return err
	}
	return d.Work.Resume(ctx, string(id))
}
