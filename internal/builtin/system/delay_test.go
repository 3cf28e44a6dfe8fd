package system

import (
	"testing"
	"time"
)

func TestTimeUntil(t *testing.T) {
	now := time.Date(2025, 1, 31, 23, 0, 0, 0, time.UTC)

	for later, want := range map[string]time.Duration{
		"+5":    5 * time.Minute,
		"23:30": 30 * time.Minute,
		"01:00": 2 * time.Hour,
	} {
		if got := timeUntil(later, now); got != want {
			t.Errorf("%s is %v off, want %v", later, got, want)
		}
	}
}
