package schedule

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/ncruces/go-strftime"

	"github.com/brinemesh/brine/internal/lang/value"
)

// TimeFormat is the default of once_fmt and time_fmt.
const TimeFormat = "%Y-%m-%dT%H:%M:%S"

// searchDays reaches from any day to a 29 February.
const searchDays = 8 * 366

// A moment is a time of day on those days that fit what else it names: "5:00pm" comes
// daily, "Monday 5:00pm" weekly, and a whole date once.
type moment struct {
	// These are 0 if they were not named. Sunday is weekday 1.
	year, month, day, weekday int
	clock                     time.Duration
	// offset, in seconds east of UTC, counts only if zoned is set.
	offset int
	zoned  bool
}

func (m *moment) zone(t time.Time) *time.Location {
	if m.zoned {
		return time.FixedZone("", m.offset)
	}
	return t.Location()
}

func (m *moment) date(year int) time.Time {
	return time.Date(year, time.Month(m.month), m.day, 0, 0, 0, 0, time.UTC)
}

func (m *moment) fits(day time.Time) bool {
	if m.day != 0 {
		return day.Day() == m.day && (m.month == 0 || int(day.Month()) == m.month)
	}
	return m.weekday == 0 || int(day.Weekday()) == m.weekday-1
}

// search goes from the day of t, by step days at a time, to the first occurrence that is wanted.
func (m *moment) search(t time.Time, step int, wanted func(time.Time) bool) time.Time {
	zone := m.zone(t)
	day, days := wall(t.In(zone)).Truncate(24*time.Hour), searchDays
	if m.year != 0 {
		day, days = m.date(m.year), 1
	}

	for range days {
		if m.fits(day) {
			if at := instant(day.Add(m.clock), zone); wanted(at) {
				return at.In(t.Location())
			}
		}
		day = day.AddDate(0, 0, step)
	}
	return time.Time{}
}

func (m *moment) next(t time.Time) time.Time { return m.search(t, 1, t.Before) }

// latest returns the last occurrence up to t, or the zero time.
func (m *moment) latest(t time.Time) time.Time {
	return m.search(t, -1, func(at time.Time) bool { return !at.After(t) })
}

// current returns the occurrence that the text means when it is read at t: today's, this year's, or the coming
// weekday's.
func (m *moment) current(t time.Time) time.Time {
	if m.month != 0 {
		return instant(m.date(cmp.Or(m.year, t.Year())).Add(m.clock), m.zone(t))
	}
	return m.search(t, 1, func(time.Time) bool { return true })
}

// parseFormatted reads a whole date by a strptime format. An empty format is TimeFormat.
func parseFormatted(text, format string) (*moment, error) {
	format = cmp.Or(format, TimeFormat)
	t, err := strftime.Parse(format, text)
	if err != nil {
		return nil, fmt.Errorf("%q does not fit the format %q", text, format)
	}

	m := &moment{
		year: cmp.Or(t.Year(), 1900), month: int(t.Month()), day: t.Day(), zoned: strings.Contains(format, "%z"),
	}
	m.clock = wall(t).Sub(wall(t).Truncate(24 * time.Hour))
	_, m.offset = t.Zone()
	return m, nil
}

// A part is a pattern for one piece of a moment's text. It is tried on what earlier parts have left.
type part struct {
	pattern *regexp.Regexp
	// take gets the groups, as text and as numbers, and reports whether they make sense.
	take func(m *moment, text []string, n []int) bool
}

const (
	monthNames = `(jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?|` +
		`oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)`
	dayNumber  = `(\d\d?)(?:st|nd|rd|th)?`
	meridiem   = `\s*([ap])\.?m\b\.?`
	zoneSuffix = `(?:\s*(z\b|utc\b|gmt\b|[+-]\d\d:?\d\d\b))?`
)

var parts = sync.OnceValue(func() []part {
	re := regexp.MustCompile
	return []part{
		// 17:00:30, 5:00pm
		{re(`(?:\b|t)(\d\d?):(\d\d)(?::(\d\d)(?:\.\d+)?)?(?:` + meridiem + `)?` + zoneSuffix), takeClock},
		// 5pm, with empty groups for the minute and the second
		{re(`\b(\d\d?)()()` + meridiem + zoneSuffix), takeClock},
		// 2030-01-31
		{re(`\b(\d{4})[-/.](\d\d?)[-/.](\d\d?)\b`), takeYearFirst},
		// 1/31/2030, 31.1.2030
		{re(`\b(\d\d?)[-/.](\d\d?)[-/.](\d{4})\b`), takeYearLast},
		// 31st of January 2030
		{re(`\b` + dayNumber + `(?:\s+of)?[\s-]+` + monthNames + `\b(?:[\s,-]+(\d{4})\b)?`), takeDayAndMonth},
		// January 31, 2030
		{re(`\b` + monthNames + `\.?\s+` + dayNumber + `\b(?:[\s,]+(\d{4})\b)?`), takeMonthAndDay},
		// 31st
		{re(`\b(\d\d?)(?:st|nd|rd|th)\b`), takeDay},
		// Monday
		{re(`\b(sun|mon|tue|wed|thu|fri|sat)(?:day|sday|nesday|rsday|urday)?\b`), takeWeekday},
	}
})

func takeClock(m *moment, text []string, n []int) bool {
	return m.setClock(n[1], n[2], n[3], text[4], text[5])
}

func takeYearFirst(m *moment, _ []string, n []int) bool { return m.setDate(n[1], n[2], n[3]) }

// takeYearLast reads the month first, unless that number is too large for one.
func takeYearLast(m *moment, _ []string, n []int) bool {
	if n[1] > 12 {
		return m.setDate(n[3], n[2], n[1])
	}
	return m.setDate(n[3], n[1], n[2])
}

func takeDayAndMonth(m *moment, text []string, n []int) bool {
	return m.setDate(n[3], monthOf(text[2]), n[1])
}

func takeMonthAndDay(m *moment, text []string, n []int) bool {
	return m.setDate(n[3], monthOf(text[1]), n[2])
}

func takeDay(m *moment, _ []string, n []int) bool { return m.setDate(0, 0, n[1]) }

func takeWeekday(m *moment, text []string, _ []int) bool {
	m.weekday = 1 + slices.Index(strings.Fields("sun mon tue wed thu fri sat"), text[1])
	return true
}

func monthOf(name string) int {
	return 1 + slices.Index(strings.Fields("jan feb mar apr may jun jul aug sep oct nov dec"), name[:3])
}

// setDate reports whether the date exists, and is the first in the text. The year and the month may be 0.
func (m *moment) setDate(year, month, day int) bool {
	first := m.day == 0
	m.year, m.month, m.day = year, month, day
	const leapYear = 2000
	date := time.Date(cmp.Or(year, leapYear), time.Month(cmp.Or(month, 1)), day, 0, 0, 0, 0, time.UTC)
	return first && m.fits(date) && day > 0 && (year == 0 || month > 0)
}

// setClock reports whether the time exists, and is the first in the text. half is "a", "p" or empty.
func (m *moment) setClock(hour, minute, second int, half, zone string) bool {
	valid := m.clock == 0 && hour < 24 && minute < 60 && second < 60 && (half == "" || hour <= 12)

	switch half {
	case "a":
		hour %= 12
	case "p":
		hour = hour%12 + 12
	}
	m.clock = time.Duration(hour*3600+minute*60+second) * time.Second

	hhmm, _ := strconv.Atoi(strings.ReplaceAll(zone, ":", "")) // a name for UTC reads as 0
	m.offset = hhmm/100*3600 + hhmm%100*60
	m.zoned = zone != ""
	return valid
}

// parseMoment reads the common forms of Python's dateutil.
func parseMoment(v value.Value) (*moment, error) {
	text, ok := v.(value.Str)
	if !ok {
		return nil, fmt.Errorf("%s is not a time; "+
			"YAML reads one such as 17:00 as a number unless it has quotes", value.Repr(v))
	}

	m, rest := &moment{}, strings.ToLower(string(text))
	found, valid := false, true
	for _, p := range parts() {
		groups := p.pattern.FindStringSubmatch(rest)
		if groups == nil {
			continue
		}

		numbers := make([]int, len(groups))
		for i, group := range groups {
			numbers[i], _ = strconv.Atoi(group)
		}
		rest = strings.Replace(rest, groups[0], " ", 1)
		found = true
		valid = valid && p.take(m, groups, numbers)
	}

	// Only filler words may be left over.
	for word := range strings.FieldsSeq(strings.ReplaceAll(rest, ",", " ")) {
		valid = valid && (word == "at" || word == "on")
	}
	if !found || !valid {
		return nil, fmt.Errorf(`%q is not a time such as "5:00pm", "Monday 17:00" or "2030-01-31 17:00"`, text)
	}
	return m, nil
}
