package outbox

import "time"

// Backlog is what an outbox holds.
type Backlog struct {
	Records int
	Bytes   int64
	// Age is that of the oldest record, which an earlier process may have left.
	Age time.Duration
	// Dropped counts the records that were given up for want of room.
	Dropped int
}

// Backlog measures the queue.
func (o *Outbox) Backlog() Backlog {
	o.mu.Lock()
	defer o.mu.Unlock()
	backlog, now := Backlog{Records: len(o.queue), Bytes: o.bytes, Dropped: o.dropped}, time.Now()
	for _, item := range o.queue {
		backlog.Age = max(backlog.Age, now.Sub(item.made))
	}
	return backlog
}
