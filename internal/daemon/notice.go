package daemon

import (
	"sync"
	"time"
)

// reminder is how often a lasting condition is logged again.
const reminder = 5 * time.Minute

// Notice keeps a loop from logging the same condition at every turn. It is safe for concurrent use.
type Notice struct {
	mu   sync.Mutex
	last string
	at   time.Time
}

// Fresh reports whether the condition is new, or due for a reminder.
func (n *Notice) Fresh(condition string) bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	if condition == n.last && time.Since(n.at) < reminder {
		return false
	}
	n.last, n.at = condition, time.Now()
	return true
}

// Clear forgets the condition, and reports whether there was one.
func (n *Notice) Clear() bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	had := n.last != ""
	n.last = ""
	return had
}
