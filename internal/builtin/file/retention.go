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

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/fileops"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/state"
)

var retentionStates = []state.Function{{
	Name: "file.retention_schedule", Plan: state.With(retentionSchedule),
	Doc: "Thin out the dated files in a folder.",
}}

type retentionArgs struct {
	folderNameArg
	Retain         *value.Dict      `arg:"retain" doc:"how many to keep, or all, by rule: most_recent, first_of_hour, first_of_day, first_of_week, first_of_month and first_of_year"`
	StrptimeFormat string           `arg:"strptime_format=None" doc:"how a file's name gives its date; without it, the date is when the file was modified"`
	_              function.Refused `arg:"timezone=None"`
}

func retentionSchedule(c *state.Call, a retentionArgs) (state.Plan, error) {
	dir, err := statePath(c, a.Name)
	if err != nil {
		return state.Plan{}, err
	}
	dates, ignored, err := datesIn(dir, a.StrptimeFormat)
	if err != nil {
		return state.Plan{}, err
	}
	if a.Retain.Len() == 0 {
		return refuse("retain holds no rule, so every file would be removed")
	}

	names := slices.Sorted(maps.Keys(dates))
	slices.SortStableFunc(names, func(a, b string) int { return dates[a].Compare(dates[b]) })

	retained := map[string]bool{}
	for rule, count := range a.Retain.All() {
		kept, err := retainedBy(value.Text(rule), value.Text(count), names, dates)
		if err != nil {
			return state.Plan{}, err
		}
		for _, name := range kept {
			retained[name] = true
		}
	}

	expired := slices.DeleteFunc(names, func(name string) bool { return retained[name] })
	if len(expired) == 0 {
		return unchanged("No backups need to be removed from %s", dir)
	}

	changes := value.NewDict().
		Set("retained", descending(slices.Collect(maps.Keys(retained)))).
		Set("deleted", descending(expired)).
		Set("ignored", descending(ignored))
	removal := step{
		will: fmt.Sprintf("%d backups would be removed from %s", len(expired), dir), predicted: changes,
		did: fmt.Sprintf("%d backups were removed from %s", len(expired), dir), made: changes,
	}
	return removal.by(func() error {
		for _, name := range expired {
			if err := fileops.Remove(filepath.Join(dir, name)); err != nil {
				return err
			}
		}
		return nil
	})
}

// descending sorts names in place, and returns them as a list.
func descending(names []string) value.Value {
	slices.SortFunc(names, func(a, b string) int { return strings.Compare(b, a) })
	return value.StrList(names)
}

// periodLayouts holds, for each rule, the layout under which the dates of one period read alike.
var periodLayouts = map[string]string{
	"most_recent":    "",
	"first_of_hour":  "2006 002 15",
	"first_of_day":   "2006 002",
	"first_of_week":  "2006",
	"first_of_month": "2006 01",
	"first_of_year":  "2006",
}

// retainedBy returns the oldest name in each of the latest periods of a rule. names run from old to new.
func retainedBy(rule, count string, names []string, dates map[string]time.Time) ([]string, error) {
	layout, known := periodLayouts[rule]
	limit, err := strconv.Atoi(count)
	if count == "all" {
		limit, err = len(names), nil
	}
	if !known || err != nil || limit < 0 {
		return nil, fmt.Errorf("retain: '%s' must be most_recent or first_of_ hour, day, week, month or year, "+
			"with a number or 'all'", rule)
	}
	if rule == "first_of_week" {
		limit++ // as in Salt, since the turn of the year splits a week in two
	}

	period := func(name string) string {
		switch rule {
		case "most_recent":
			return name
		case "first_of_week":
			_, week := dates[name].ISOWeek()
			return dates[name].Format(layout) + " " + strconv.Itoa(week)
		}
		return dates[name].Format(layout)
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
	if err != nil {
		return nil, nil, err
	}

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
	return dates, ignored, nil
}

// strptimeDirectives holds what each directive matches, and its layout. One without a layout is only skipped.
var strptimeDirectives = map[string]struct{ pattern, layout string }{
	"Y": {`\d{4}`, "2006"}, "y": {`\d\d`, "06"}, "m": {`\d\d?`, "1"}, "d": {`\d\d?`, "2"}, "j": {`\d{3}`, "002"},
	"H": {`\d\d?`, "15"}, "I": {`\d\d?`, "3"}, "p": {`[AP]M`, "PM"}, "M": {`\d\d?`, "4"}, "S": {`\d\d?`, "5"},
	"b": {`\pL{3}`, "Jan"}, "B": {`\pL+`, "January"}, "a": {`\pL{3}`, "Mon"}, "A": {`\pL+`, "Monday"},
	"z": {`Z|[-+]\d{4}`, "Z0700"}, "f": {`\d{1,6}`, ""}, "%": {`%`, ""},
}

// translateFormat turns a strptime format into a pattern that captures its
// fields, and the layout that parses them once they are joined by "|". A layout
// alone would not do, since it cannot quote the rest of a file's name.
func translateFormat(format string) (*regexp.Regexp, string, error) {
	pattern := "^"
	var layouts []string
	for {
		plain, rest, found := strings.Cut(format, "%")
		pattern += regexp.QuoteMeta(plain)
		if !found {
			break
		}

		directive, known := strptimeDirectives[rest[:min(1, len(rest))]]
		switch {
		case !known:
			return nil, "", fmt.Errorf("brine does not implement %%%.1s in strptime_format", rest)
		case directive.layout == "":
			pattern += directive.pattern
		default:
			pattern += "(" + directive.pattern + ")"
			layouts = append(layouts, directive.layout)
		}
		format = rest[1:]
	}

	re, err := regexp.Compile(pattern + "$")
	return re, strings.Join(layouts, "|"), err
}
