package access

import (
	"maps"
	"sync"
	"time"
)

// maxRateLimited bounds the keys that an rateLimit remembers, since anyone can add one.
const maxRateLimited = 100_000

// rateLimit lets each key be spent a number of times at once, and once more at each interval. It is safe for concurrent use.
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

// spend reports whether the key had anything left. While too many keys are in debt, a new one has not.
func (a *rateLimit) spend(key string) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	now := time.Now()
	if now.Sub(a.swept) > a.interval {
		a.swept = now
		maps.DeleteFunc(a.whole, func(_ string, whole time.Time) bool { return whole.Before(now) })
	}
	whole, known := a.whole[key]
	if whole.Before(now) {
		whole = now
	}
	if whole = whole.Add(a.interval); whole.Sub(now) > time.Duration(a.burst)*a.interval || !known && len(a.whole) >= maxRateLimited {
		return false
	}
	a.whole[key] = whole
	return true
}

// refund undoes one spend.
func (a *rateLimit) refund(key string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if whole, known := a.whole[key]; known {
		a.whole[key] = whole.Add(-a.interval)
	}
}
