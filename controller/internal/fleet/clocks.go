package fleet

import (
	"cmp"
	"slices"
	"time"
)

// Skew says how far an agent's wall clock is ahead.
type Skew struct {
	Agent string
	Ahead time.Duration
}

// Skewed returns the agents that are up and whose clock differs from now by more than tolerance, the worst first.
func (f *Fleet) Skewed(now time.Time, tolerance time.Duration) (skewed []Skew) {
	up, _ := f.UpAndDown()
	for _, id := range up {
		presence := f.Presence(id)
		if presence.beat.Wall == 0 {
			continue // an older agent, or a site's
		}
		ahead := time.Unix(presence.beat.Wall, 0).Add(time.Since(presence.Heard)).Sub(now)
		if ahead.Abs() > tolerance {
			skewed = append(skewed, Skew{Agent: id, Ahead: ahead})
		}
	}

	slices.SortStableFunc(skewed, func(a, b Skew) int { return cmp.Compare(b.Ahead.Abs(), a.Ahead.Abs()) })
	return skewed
}
