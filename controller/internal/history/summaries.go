package history

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/brinemesh/brine/controller/internal/work"
	"github.com/brinemesh/brine/internal/protocol/bus"
	"github.com/brinemesh/brine/internal/protocol/jobs"
)

// Summaries is the brine_jobs bucket. It is derived from the ledger, and no decision rests on it.
type Summaries struct {
	bucket *bus.Bucket[jobs.Summary]
	ledger *jobs.Ledger
}

// NewSummaries returns the summaries in a store.
func NewSummaries(store *bus.Store, ledger *jobs.Ledger) *Summaries {
	return &Summaries{bus.OpenBucket[jobs.Summary](store, bus.Jobs), ledger}
}

// Write stores a summary, unless the one there knows more. An empty Owner keeps the old one.
func (s *Summaries) Write(ctx context.Context, summary jobs.Summary) error {
	_, err := s.bucket.Change(ctx, string(summary.ID), func(old *jobs.Summary) bool {
		next := summary
		next.Owner = cmp.Or(next.Owner, old.Owner)
		behind := next.Counts.Pending > old.Counts.Pending || next.Counts.Returned < old.Counts.Returned

		// The ledger does not show that restored work is paused, so only an owner may say that it runs again.
		if old.Status == jobs.StatusPaused && summary.Owner == "" && next.Status == jobs.StatusRunning {
			next.Status = jobs.StatusPaused
		}

		same := next.Counts == old.Counts && next.Batch == old.Batch && next.Status == old.Status && next.Owner == old.Owner
		if old.ID != "" && (behind || same) {
			return false
		}

		*old = next
		return true
	})

	return err
}

// Refresh writes a job's summary anew from the ledger, and returns it.
func (s *Summaries) Refresh(ctx context.Context, id jobs.ID) (jobs.Summary, error) {
	report, err := s.ledger.Report(ctx, id, false)
	if err != nil {
		return jobs.Summary{}, err
	}
	return report.Summary(), s.Write(ctx, report.Summary())
}

// Get returns the summary of a job that a controller issued. That of a running job, or a paused batch, is made afresh.
func (s *Summaries) Get(ctx context.Context, id jobs.ID) (jobs.Summary, error) {
	stored, err := s.bucket.Get(ctx, string(id))
	if err != nil || stored.Revision > 0 && stored.Value.Status != jobs.StatusRunning && stored.Value.Batch.Paused == "" {
		return stored.Value, err
	}

	report, err := s.ledger.Report(ctx, id, false)
	if err != nil {
		return jobs.Summary{}, err
	}

	summary := report.Summary()
	summary.Owner = stored.Value.Owner
	return summary, nil
}

// dropTrimmed removes the summaries of jobs that have left the log, which has been trimmed up to a position.
// It asks the log about each job that is not known to be gone.
func (s *Summaries) dropTrimmed(ctx context.Context, store *bus.Store, through uint64, gone func(jobs.ID) bool) error {
	stream := store.Summaries()
	// Summaries lie in the order of their last change, much as jobs end, so most go with one request.
	var front uint64
	passedOne := false
	err := stream.Scan(ctx, "", 0, func(m bus.Message) error {
		id := jobs.ID(m.Subject[strings.LastIndexByte(m.Subject, '.')+1:])
		if !gone(id) {
			first, err := store.Log.Next(ctx, bus.JobLogSubject(string(id)), 1)
			switch {
			case err != nil:
				return err
			case first.Seq > through:
				return errStopScan
			case first.Seq > 0:
				passedOne = true
				return nil
			}
		}

		if passedOne {
			return stream.Trim(ctx, m.Subject, m.Seq)
		}
		front = m.Seq
		return nil
	})
	if err != nil && !errors.Is(err, errStopScan) {
		return err
	}
	return stream.Trim(ctx, "", front)
}

// PauseUnfinished marks the jobs of all paused work, and returns how many there are.
func (s *Summaries) PauseUnfinished(ctx context.Context, store *bus.Store) (paused int, err error) {
	unfinished := bus.OpenBucket[work.Record](store, bus.Work)
	records, _, err := unfinished.List(ctx)
	if err != nil {
		return 0, err
	}

	for id, record := range records {
		report, err := s.ledger.Report(ctx, jobs.ID(id), false)
		switch {
		case !record.Value.Paused:
			continue
		case bus.CodeOf(err) == bus.NotFound, err == nil && report.Pending() == 0:
			// It ended, or was never stored, while the backup ran.
			err = unfinished.Remove(ctx, record)
		case err == nil:
			err = s.pauseRestored(ctx, report)
			paused++
		}

		if err != nil {
			return 0, err
		}
	}

	return paused, nil
}

func (s *Summaries) pauseRestored(ctx context.Context, report *jobs.Report) error {
	if report.Job.Batch != nil {
		// Whoever watches a batch learns of a pause from the ledger.
		pause := []jobs.Entry{{Kind: jobs.KindPause, JID: report.Job.ID, Reason: "it was restored from a backup"}}
		if err := s.ledger.Append(ctx, pause); err != nil {
			return err
		}
		report.Apply(&pause[0])
	}

	summary := report.Summary()
	summary.Status = jobs.StatusPaused
	return s.Write(ctx, summary)
}
