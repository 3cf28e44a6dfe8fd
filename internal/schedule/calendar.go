package schedule

import (
	"errors"
	"fmt"
	"strings"
	"time"

	cron "github.com/netresearch/go-cron"

	"github.com/brinemesh/brine/internal/lang/value"
)

// A calendar is a set of times on the wall clock.
type calendar interface {
	// next returns the first that comes after t, or the zero time.
	next(t time.Time) time.Time
}

// wall returns what the clock reads at t. A reading is held as a time in UTC, where every day has 24 hours.
func wall(t time.Time) time.Time {
	_, offset := t.Zone()
	return t.UTC().Add(time.Duration(offset) * time.Second)
}

// instant returns when a zone's clock first reaches a reading. One that daylight saving
// repeats therefore comes once, and one that it leaves out comes as the clock changes.
func instant(reading time.Time, zone *time.Location) time.Time {
	// Walk forward from a day before, and stop at each change of the zone's offset on the way.
	t := reading.Add(-24 * time.Hour).In(zone)
	for {
		gap := reading.Sub(wall(t))
		if gap <= 0 {
			return t
		}
		if _, change := t.ZoneBounds(); change.After(t) && change.Sub(t) < gap {
			gap = change.Sub(t)
		}
		t = t.Add(gap)
	}
}

type cronCalendar struct{ readings cron.Schedule }

func parseCron(text string) (calendar, error) {
	fields := strings.Fields(text)
	switch {
	case strings.Contains(text, "=") || strings.HasPrefix(strings.TrimSpace(text), "@every"):
		return nil, fmt.Errorf("%q is not a cron expression", text)
	case len(fields) == 5:
		fields = append([]string{"0"}, fields...)
	case len(fields) == 6: // Salt has the seconds last
		fields = append([]string{fields[5]}, fields[:5]...)
	case len(fields) != 1 || !strings.HasPrefix(fields[0], "@"):
		return nil, fmt.Errorf("%q has %d fields, not 5", text, len(fields))
	}

	parser := cron.MustNewParser(cron.Second | cron.Minute | cron.Hour | cron.Dom | cron.Month | cron.Dow |
		cron.Descriptor | cron.Extended | cron.DowOrDom)
	readings, err := parser.Parse("TZ=UTC " + strings.Join(fields, " "))
	if err != nil {
		return nil, fmt.Errorf("%q: %w", text, err)
	}
	return cronCalendar{readings}, nil
}

func (c cronCalendar) next(t time.Time) time.Time {
	for reading := c.readings.Next(wall(t)); !reading.IsZero(); reading = c.readings.Next(reading) {
		if at := instant(reading, t.Location()); at.After(t) {
			return at
		}
	}
	return time.Time{}
}

type moments []*moment

func (all moments) next(t time.Time) (first time.Time) {
	for _, m := range all {
		first = Earliest(first, m.next(t))
	}
	return first
}

// Earliest returns the earlier of two times. The zero time stands for never.
func Earliest(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

// A window lasts from each start to the end that follows it, so it may span midnight or a weekend.
type window struct {
	start, end *moment
	inverted   bool
}

func parseWindow(bounds *value.Dict) (*window, error) {
	if !bounds.Has("start") || !bounds.Has("end") {
		return nil, errors.New("needs a start and an end")
	}

	start, startErr := parseMoment(bounds.At("start"))
	end, endErr := parseMoment(bounds.At("end"))
	if err := errors.Join(startErr, endErr); err != nil {
		return nil, err
	}
	// Only whole dates can be out of order: any other end comes round again.
	dated := start.year != 0 && end.year != 0
	if *start == *end || dated && !end.current(time.Time{}).After(start.current(time.Time{})) {
		return nil, errors.New("must end after it starts")
	}
	return &window{start, end, truth(bounds.At("invert"))}, nil
}

// holds reports whether t is in the window, which includes the whole second of its end.
func (w *window) holds(t time.Time) bool {
	opened := w.start.latest(t)
	inside := !opened.IsZero() && !w.end.next(opened).Before(t.Truncate(time.Second))
	return inside != w.inverted
}
