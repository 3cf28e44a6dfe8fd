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
	// whole holds when each key will have its whole burst again.
	whole map[string]time.Time
	swept time.Time
}

func newRateLimit(burst int, interval time.Duration) *rateLimit {
	return &rateLimit{burst: burst, interval: interval, whole: map[string]time.Time{}}
}

// spend takes one from a key's burst, and reports false if none was left. It also refuses a new key while too many are
// tracked.
func (l *rateLimit) spend(key string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()

	now := time.Now()
	if now.Sub(l.swept) > l.interval {
		l.swept = now
		maps.DeleteFunc(l.whole, func(_ string, whole time.Time) bool { return whole.Before(now) })
	}

	whole, known := l.whole[key]
	if whole.Before(now) {
		whole = now
	}
	whole = whole.Add(l.interval)

	exhausted := whole.Sub(now) > time.Duration(l.burst)*l.interval
	if exhausted || !known && len(l.whole) >= maxRateLimited {
		return false
	}

	l.whole[key] = whole
	return true
}

// refund undoes one spend.
func (l *rateLimit) refund(key string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if whole, known := l.whole[key]; known {
		l.whole[key] = whole.Add(-l.interval)
	}
}
