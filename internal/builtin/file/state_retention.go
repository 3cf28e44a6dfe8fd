package file

import (
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/brinemesh/brine/internal/host/fileops"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/state"
)

func retentionSchedule(c *state.Call, dir string) (state.Plan, error) {
	dates, ignored, err := datesIn(dir, c.Str("strptime_format"))
	if err != nil {
		return state.Plan{}, err
	}
	names := slices.Sorted(maps.Keys(dates))
	slices.SortStableFunc(names, func(a, b string) int { return dates[a].Compare(dates[b]) })
	if c.Dict("retain").Len() == 0 {
		return refuse("retain holds no rule, so every file would be removed")
	}
	retained := map[string]bool{}
	for rule, count := range c.Dict("retain").All() {
		kept, err := retainedBy(value.Text(rule), value.Text(count), names, dates)
		if err != nil {
			return state.Plan{}, err
		}
		for _, name := range kept {
			retained[name] = true
		}
	}
	doomed := slices.DeleteFunc(names, func(name string) bool { return retained[name] })
	if len(doomed) == 0 {
		return unchanged("No backups need to be removed from %s", dir)
	}
	descending := func(names []string) value.Value {
		slices.SortFunc(names, func(a, b string) int { return strings.Compare(b, a) })
		return value.StrList(names)
	}
	changes := value.NewDict().Set("retained", descending(slices.Collect(maps.Keys(retained)))).Set("deleted", descending(doomed)).Set("ignored", descending(ignored))
	return step{fmt.Sprintf("%d backups would be removed from %s", len(doomed), dir), fmt.Sprintf("%d backups were removed from %s", len(doomed), dir), changes, changes}.by(func() error {
		for _, name := range doomed {
			if err := fileops.Remove(filepath.Join(dir, name)); err != nil {
				return err
			}
		}
		return nil
	})
}

// retainedBy returns the oldest name in each of the latest periods of a rule. names run from old to new.
func retainedBy(rule, count string, names []string, dates map[string]time.Time) ([]string, error) {
	layout, known := map[string]string{
		"most_recent": "", "first_of_hour": "2006 002 15", "first_of_day": "2006 002", "first_of_week": "2006", "first_of_month": "2006 01", "first_of_year": "2006",
	}[rule]
	limit, err := strconv.Atoi(count)
	if count == "all" {
		limit, err = len(names), nil
	}
	if !known || err != nil || limit < 0 {
		return nil, fmt.Errorf("retain: '%s' must be most_recent or first_of_ hour, day, week, month or year, with a number or 'all'", rule)
	}
	period := func(name string) string {
		switch _, week := dates[name].ISOWeek(); rule {
		case "most_recent":
			return name
		case "first_of_week":
			return dates[name].Format(layout) + " " + strconv.Itoa(week)
		}
		return dates[name].Format(layout)
	}
	if rule == "first_of_week" {
		limit++ // as in Salt, since the turn of the year splits a week in two
	}
	firsts := slices.CompactFunc(slices.Clone(names), func(a, b string) bool { return period(a) == period(b) })
	return firsts[max(0, len(firsts)-limit):], nil
}

// datesIn dates a folder's entries by their names, or without a format by when they were modified.
func datesIn(dir, format string) (dates map[string]time.Time, ignored []string, err error) {
	pattern, layout, err := translateFormat(format)
	if err != nil {
		return nil, nil, err
	}
	entries, err := fileops.ReadDir(dir)
	dates, ignored = map[string]time.Time{}, []string{".", ".."}
	for _, entry := range entries {
		if format == "" {
			dates[entry.Name()] = entry.ModTime()
			continue
		}
		if fields := pattern.FindStringSubmatch(entry.Name()); fields != nil {
			if date, err := time.Parse(layout, strings.Join(fields[1:], "|")); err == nil {
				dates[entry.Name()] = date
				continue
			}
		}
		ignored = append(ignored, entry.Name())
	}
	return dates, ignored, err
}

// translateFormat turns a strptime format into a pattern that captures its
// fields, and the layout that parses them once they are joined by "|". A layout
// alone would not do, since it cannot quote the rest of a file's name.
func translateFormat(format string) (*regexp.Regexp, string, error) {
	directives := map[byte][2]string{
		'Y': {`\d{4}`, "2006"}, 'y': {`\d\d`, "06"}, 'm': {`\d\d?`, "1"}, 'd': {`\d\d?`, "2"}, 'j': {`\d{3}`, "002"},
		'H': {`\d\d?`, "15"}, 'I': {`\d\d?`, "3"}, 'p': {`[AP]M`, "PM"}, 'M': {`\d\d?`, "4"}, 'S': {`\d\d?`, "5"}, 'z': {`Z|[-+]\d{4}`, "Z0700"},
		'b': {`\pL{3}`, "Jan"}, 'B': {`\pL+`, "January"}, 'a': {`\pL{3}`, "Mon"}, 'A': {`\pL+`, "Monday"}, 'f': {`\d{1,6}`}, '%': {`%`},
	}
	pattern, layouts := "^", []string{}
	for {
		literal, rest, found := strings.Cut(format, "%")
		if pattern += regexp.QuoteMeta(literal); !found {
			re, err := regexp.Compile(pattern + "$")
			return re, strings.Join(layouts, "|"), err
		}
		switch directive, known := directives[(rest + " ")[0]]; {
		case !known:
			return nil, "", fmt.Errorf("brine does not implement %%%.1s in strptime_format", rest)
		case directive[1] == "":
			pattern += directive[0]
		default:
			pattern, layouts = pattern+"("+directive[0]+")", append(layouts, directive[1])
		}
		format = rest[1:]
	}
}
