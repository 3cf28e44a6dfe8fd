package runner

import (
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/brinemesh/brine/agent/internal/outbox"
	"github.com/brinemesh/brine/internal/protocol/jobs"
)

const (
	// liveDelay gathers a chatty command's writes into few records.
	liveDelay = 50 * time.Millisecond
	liveChunk = 64 << 10
	// maxLive bounds the live output of one job. Its return is not cut.
	maxLive = 8 << 20
)

// liveOutput sends what a followed job writes, as it comes.
type liveOutput struct {
	box *outbox.Outbox
	id  jobs.ID

	mu       sync.Mutex
	gathered []byte
	total    int
}

func (l *liveOutput) Write(text []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.total >= maxLive {
		return len(text), nil
	}
	if len(l.gathered) == 0 {
		time.AfterFunc(liveDelay, l.flush)
	}
	l.gathered = append(l.gathered, text...)
	l.total += len(text)
	if l.total >= maxLive {
		const notice = "\n[live output stops at %d MiB; the return has all of it]\n"
		l.gathered = fmt.Appendf(l.gathered, notice, maxLive>>20)
	}
	return len(text), nil
}

func (l *liveOutput) flush() {
	if l == nil {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	for chunk := range slices.Chunk(l.gathered, liveChunk) {
		l.box.PutInMemory(jobs.Entry{Kind: jobs.KindOutput, JID: l.id, Data: jobs.Text(string(chunk))})
	}
	l.gathered = nil
}
