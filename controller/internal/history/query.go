package history

import (
	"cmp"
	"context"
	"slices"
	"time"

	bolt "go.etcd.io/bbolt"

	"github.com/brinemesh/brine/controller/internal/work"
	"github.com/brinemesh/brine/internal/lang/glob"
	"github.com/brinemesh/brine/internal/protocol/bus"
	"github.com/brinemesh/brine/internal/protocol/jobs"
)

// clockSlack is how far ahead another machine's clock may be without notice.
const clockSlack = time.Minute

// idLength is the length of the job id with which a row's name starts.
const idLength = 20

// Latest returns the latest rows that match, oldest first. A limit of zero means all.
func (x *Index) Latest(ctx context.Context, limit int, match func(*Row) bool) (rows []Row, err error) {
	if err := x.catchUp(ctx); err != nil {
		return nil, err
	}

	err = x.db.View(func(tx *bolt.Tx) error {
		// Runs from an agent whose clock is ahead must not crowd out the jobs that really are the latest.
		soon := time.Now().Add(clockSlack)
		for _, ahead := range []bool{false, true} {
			cursor := tx.Bucket(rowsBucket).Cursor()
			for name, data := cursor.Last(); data != nil && (limit == 0 || len(rows) < limit); name, data = cursor.Prev() {
				isAhead := jobs.ID(name[:min(len(name), idLength)]).Time().After(soon)
				if ahead && !isAhead {
					break
				}
				if isAhead != ahead {
					continue
				}

				if row, err := bus.Decode[Row](data); err == nil && match(&row) {
					rows = append(rows, row)
				}
			}
		}

		return ctx.Err()
	})

	slices.SortFunc(rows, func(a, b Row) int { return cmp.Compare(a.Name, b.Name) })
	return rows, err
}

// Find returns the row of a job, or fails with bus.NotFound.
func (x *Index) Find(ctx context.Context, name jobs.ID) (Row, error) {
	return x.FindShown(ctx, name, func(*jobs.Summary) bool { return true })
}

// FindShown is Find for a reader to whom some jobs do not exist.
func (x *Index) FindShown(ctx context.Context, name jobs.ID, shown func(*jobs.Summary) bool) (row Row, err error) {
	if err := name[:min(len(name), idLength)].Check(); err != nil {
		return row, bus.Errorf(bus.NotFound, "%v", err)
	}
	if err := x.catchUp(ctx); err != nil {
		return row, err
	}

	err = x.db.View(func(tx *bolt.Tx) error {
		var found bool
		row, found = rowAt(tx.Bucket(rowsBucket), name)
		if !found || !shown(&row.Summary) {
			row = Row{}
			return bus.Errorf(bus.NotFound, "no job has the id %s; it may have left the history", name)
		}
		return nil
	})
	return row, err
}

// Report returns the state of any job in the index, or fails with bus.NotFound.
func (x *Index) Report(ctx context.Context, name jobs.ID, withValues bool) (*jobs.Report, error) {
	row, err := x.Find(ctx, name)
	switch {
	case err != nil:
		return nil, err
	case row.isRun():
		return x.ledger.RunReport(ctx, row.Location)
	}
	return x.ledger.Report(ctx, name, withValues)
}

// Summary returns the current summary of a row.
func (x *Index) Summary(ctx context.Context, row Row) (jobs.Summary, error) {
	if row.isRun() {
		return row.Summary, nil
	}
	return x.summaries.Get(ctx, row.Name)
}

// List returns the summaries of the latest jobs that are shown and pass a filter, oldest first.
func (x *Index) List(
	ctx context.Context, filter jobs.Filter, manager *work.Manager, shown func(*jobs.Summary) bool,
) ([]jobs.Summary, error) {
	unfinished, err := manager.Unfinished(ctx)
	if err != nil {
		return nil, err
	}

	passes := func(pattern, text string) bool { return pattern == "" || glob.Match(pattern, text) }
	rows, err := x.Latest(ctx, cmp.Or(max(filter.Limit, 0), jobs.DefaultLimit), func(row *Row) bool {
		_, open := unfinished[string(row.Name)]
		s := row.Summary
		if !shown(&s) || filter.Unfinished && !open {
			return false
		}
		return passes(filter.Function, s.Function) && passes(filter.Target, s.Target) && passes(filter.User, s.User)
	})
	if err != nil {
		return nil, err
	}

	summaries := make([]jobs.Summary, 0, len(rows))
	for _, row := range rows {
		summary, err := x.Summary(ctx, row)
		if err != nil && bus.CodeOf(err) != bus.NotFound {
			return nil, err
		}
		if err == nil && (!filter.Unfinished || summary.Counts.Pending > 0) {
			summaries = append(summaries, summary)
		}
	}
	return summaries, nil
}
