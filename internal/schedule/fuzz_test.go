package schedule

import (
	"testing"
	"time"

	"github.com/brinemesh/brine/internal/lang/value"
)

func FuzzCalendar(f *testing.F) {
	for _, seed := range []string{"*/15 2-4 L * mon#2", "0 0 29 2 * 30", "@weekly", "Monday 5:00pm", "29th of Feb 2028 23:59:59 +01:00"} {
		f.Add(seed)
	}

	now := time.Date(2026, 3, 29, 0, 30, 0, 0, time.UTC)
	f.Fuzz(func(t *testing.T, text string) {
		var calendars []calendar
		if c, err := parseCron(text); err == nil {
			calendars = append(calendars, c)
		}
		if m, err := parseMoment(value.Str(text)); err == nil {
			calendars = append(calendars, m)
		}

		for _, c := range calendars {
			if next := c.next(now); !next.IsZero() && !next.After(now) {
				t.Fatalf("after %v, %q next comes at %v", now, text, next)
			}
		}
	})
}
