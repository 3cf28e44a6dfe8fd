package access

import (
	"maps"
	"sync"
	"time"
)

// maxRateLimited bounds the keys that a rateLimit remembers, since anyone can add one.
const maxRateLimited = 100_000

// rateLimit lets each key be spent a number of times at once, and once more at each interval.
// It is safe for concurrent use.
type rateLimit struct {
	burst    int
	interval time.Duration

	mu sync.Mutex
	// fullAt holds when each key will have its whole burst again.
	fullAt map[string]time.Time
	swept  time.Time
}

func newRateLimit(burst int, interval time.Duration) *rateLimit {
	return &rateLimit{burst: burst, interval: interval, fullAt: map[string]time.Time{}}
}

// spend takes one from a key's burst, and reports false if none was left. It also refuses a new key while too many are
// tracked.
func (l *rateLimit) spend(key string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()

	now := time.Now()
	if now.Sub(l.swept) > l.interval {
		l.swept = now
		maps.DeleteFunc(l.fullAt, func(_ string, fullAt time.Time) bool { return fullAt.Before(now) })
	}

	fullAt, known := l.fullAt[key]
	if fullAt.Before(now) {
		fullAt = now
	}
	fullAt = fullAt.Add(l.interval)

	exhausted := fullAt.Sub(now) > time.Duration(l.burst)*l.interval
	if exhausted || !known && len(l.fullAt) >= maxRateLimited {
		return false
	}

	l.fullAt[key] = fullAt
	return true
}

// refund undoes one spend.
func (l *rateLimit) refund(key string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if fullAt, known := l.fullAt[key]; known {
		l.fullAt[key] = fullAt.Add(-l.interval)
	}
}
