package history

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	bolt "go.etcd.io/bbolt"

	"github.com/brinemesh/brine/internal/protocol/bus"
	"github.com/brinemesh/brine/internal/protocol/jobs"
)

// rewriteShare keeps rewrites of the index to one part of the time in so many.
const rewriteShare = 20

// dropDeleted drops the rows whose messages have left the log, including those that lay around an unfinished job.
func (x *Index) dropDeleted(ctx context.Context, log jetstream.StreamState) error {
	deleted := log.LastSeq - log.Msgs
	if deleted == x.deleted {
		return nil
	}

	retention, err := x.store.Trimmed(ctx)
	if err != nil {
		return err
	}

	// Runs leave in the order that they came, so one question settles them all.
	firstRun, err := x.store.Log.Next(ctx, bus.SharedLogSubject, 1)
	if err != nil {
		return err
	}

	var gone [][]byte
	through := max(retention.Through, max(log.FirstSeq, 1)-1)
	err = x.db.View(func(tx *bolt.Tx) error {
		// next is the first position, from the present row's on, that is in the log.
		next := log.FirstSeq
		order := tx.Bucket(orderBucket).Cursor()
		for key, _ := order.First(); key != nil && binary.BigEndian.Uint64(key) <= through; key, _ = order.Next() {
			position, name := binary.BigEndian.Uint64(key), jobs.ID(key[8:])
			if name.IsRun() && firstRun.Seq > 0 && position >= firstRun.Seq {
				continue
			}
			if position > next {
				m, err := x.store.Log.Next(ctx, "", position)
				if err != nil {
					return err
				}
				next = cmp.Or(m.Seq, log.LastSeq+1)
			}
			if position < next {
				gone = append(gone, bytes.Clone(key))
			}
		}

		return nil
	})
	if err == nil && len(gone) > 0 {
		x.hasDropped = true
		err = x.db.Update(func(tx *bolt.Tx) error { return dropRows(tx, gone) })
	}
	if err == nil {
		x.deleted = deleted
	}
	return err
}

func dropRows(tx *bolt.Tx, keys [][]byte) error {
	for _, key := range keys {
		if err := errors.Join(tx.Bucket(rowsBucket).Delete(key[8:]), tx.Bucket(orderBucket).Delete(key)); err != nil {
			return err
		}
	}
	return nil
}

// purgeDropped takes the rows that have been dropped off the disk.
func (x *Index) purgeDropped() error {
	x.mu.Lock()
	defer x.mu.Unlock()
	if !x.hasDropped || time.Now().Before(x.rewriteAt) {
		return nil
	}

	began := time.Now()
	err := x.db.rewrite()
	x.hasDropped, x.rewriteAt = err != nil, time.Now().Add(rewriteShare*time.Since(began))
	return err
}
