// Package schedule reads scheduled jobs and decides when they run.
//
// It does no I/O and reads no clock. The caller keeps a Mark for each job and
// gives it to Job.Step with the time, whose location is the zone of the job's
// dates. A caller that stores the new Mark before it acts never doubles a run.
package schedule

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/brinemesh/brine/internal/lang/value"
)

// maxSeconds keeps sums of durations far from overflow.
const maxSeconds = 50 * 366 * 86400

// Job is one entry of a schedule. Its values belong to the schedule: do not change them.
type Job struct {
	Name, Function   string
	Args             []value.Value
	Kwargs, Metadata *value.Dict
	// Enabled is false if the job or the whole schedule is disabled.
	Enabled bool
	// MaxRunning is 0 for no limit.
	MaxRunning   int
	ReturnJob    bool
	Returners    []string
	ReturnConfig string
	ReturnKwargs *value.Dict

	// A job has an interval, or a calendar, or neither.
	interval time.Duration
	calendar calendar
	// timing is a digest of the options from which a Mark's slot is planned.
	timing                string
	leastSplay, mostSplay time.Duration
	runOnStart            bool
	during, skipDuring    *window
	runAfterSkip          bool
	skipFunction          string
	after, until          *moment
	skipTimes, extraTimes []*moment
}

var intervalUnits = []struct {
	key     string
	seconds int
}{{"seconds", 1}, {"minutes", 60}, {"hours", 3600}, {"days", 86400}}

// reader reads the options of one job, and gathers their faults.
type reader struct {
	options *value.Dict
	faults  []error
}

func (r *reader) has(key string) bool { return !value.IsNone(r.options.At(key)) }

func (r *reader) fail(key string, err error) {
	if err != nil {
		r.faults = append(r.faults, fmt.Errorf("%s: %w", key, err))
	}
}

func (r *reader) flag(key string, otherwise bool) bool {
	if !r.has(key) {
		return otherwise
	}
	return truth(r.options.At(key))
}

func truth(v value.Value) bool { return value.Truth(v) && v != value.Str("false") }

func typed[V value.Value](r *reader, key, wanted string) V {
	v, ok := r.options.At(key).(V)
	if !ok && r.has(key) {
		r.fail(key, fmt.Errorf("must be %s, not a %s", wanted, r.options.At(key).TypeName()))
	}
	return v
}

func (r *reader) text(key string) string      { return string(typed[value.Str](r, key, "text")) }
func (r *reader) dict(key string) *value.Dict { return typed[*value.Dict](r, key, "a dictionary") }

// items reads one value or a list.
func (r *reader) items(key string) []value.Value { return value.Items(r.options.At(key)) }

// amount reads a number, and multiplies it by unit.
func (r *reader) amount(key string, v value.Value, unit int) int {
	n, err := strconv.ParseFloat(value.Text(v), 64)
	n *= float64(unit)
	inRange := n >= 0 && n <= maxSeconds // false for NaN too
	if err != nil || !inRange {
		r.fail(key, errors.New("must be a number that is neither negative nor huge"))
		return 0
	}
	return int(n)
}

// parse reads a job. shared holds the options of the whole schedule, and whens the named times.
func parse(name string, entry value.Value, shared, whens *value.Dict) (*Job, error) {
	options, ok := entry.(*value.Dict)
	if !ok {
		return nil, fmt.Errorf("must be a dictionary, not a %s", entry.TypeName())
	}

	r := &reader{options: value.NewDict()}
	for _, key := range []string{"splay", "skip_during_range", "skip_function"} {
		r.options.Set(key, shared.At(key))
	}

	r.options.Update(options)
	scheduleEnabled := (&reader{options: shared}).flag("enabled", true)

	j := &Job{
		Name:         name,
		Function:     cmp.Or(r.text("function"), r.text("func"), r.text("fun")),
		Args:         r.items("args"),
		Kwargs:       r.dict("kwargs"),
		Metadata:     r.dict("metadata"),
		Enabled:      r.flag("enabled", true) && scheduleEnabled,
		MaxRunning:   1,
		ReturnJob:    r.flag("return_job", true),
		ReturnConfig: r.text("return_config"),
		ReturnKwargs: r.dict("return_kwargs"),

		runOnStart:   r.flag("run_on_start", false),
		runAfterSkip: r.flag("run_after_skip_range", false),
		skipFunction: r.text("skip_function"),
		during:       r.window("range"),
		skipDuring:   r.window("skip_during_range"),
		after:        r.moment("after"),
		until:        r.moment("until"),
		skipTimes:    r.explicit("skip_explicit"),
		extraTimes:   r.explicit("run_explicit"),
	}

	if j.Function == "" {
		r.fail("function", errors.New("is required"))
	}

	for _, returner := range r.items("returner") {
		if value.Truth(returner) {
			j.Returners = append(j.Returners, value.Text(returner))
		}
	}

	if !r.flag("jid_include", true) {
		j.MaxRunning = 0
	} else if r.has("maxrunning") {
		j.MaxRunning = max(1, r.amount("maxrunning", r.options.At("maxrunning"), 1))
	}

	r.readSplay(j)
	basis := r.readTrigger(j, whens)
	j.timing = fmt.Sprintf("%.8x", sha256.Sum256(fmt.Append(nil, j.interval, basis)))
	return j, errors.Join(r.faults...)
}

func (r *reader) readSplay(j *Job) {
	seconds := func(v value.Value) time.Duration { return time.Duration(r.amount("splay", v, 1)) * time.Second }
	if bounds, ok := r.options.At("splay").(*value.Dict); ok {
		j.leastSplay, j.mostSplay = seconds(bounds.At("start")), seconds(bounds.At("end"))
	} else if r.flag("splay", false) {
		j.mostSplay = seconds(r.options.At("splay"))
		j.leastSplay = min(time.Second, j.mostSplay)
	}
	if j.mostSplay < j.leastSplay {
		r.fail("splay", errors.New("ends before it starts"))
	}
}

// readTrigger sets the job's interval or its calendar. It returns the texts from which it made the calendar.
func (r *reader) readTrigger(j *Job, whens *value.Dict) (basis []string) {
	used := slices.DeleteFunc([]string{"when", "cron", "once"}, func(key string) bool { return !r.has(key) })
	unitUsed := ""
	for _, unit := range intervalUnits {
		if r.has(unit.key) {
			unitUsed = unit.key
			j.interval += time.Duration(r.amount(unit.key, r.options.At(unit.key), unit.seconds)) * time.Second
		}
	}

	if unitUsed != "" {
		used = append(used, unitUsed)
		j.interval = max(j.interval, time.Second)
	}

	var err error
	switch {
	case len(used) == 0:
		return nil
	case len(used) > 1:
		err = fmt.Errorf("cannot be used together with %s", used[1])
	case r.has("cron"):
		basis = []string{r.text("cron")}
		j.calendar, err = parseCron(basis[0])
	case r.has("once"):
		basis = []string{r.text("once"), r.text("once_fmt")}
		j.calendar, err = parseFormatted(basis[0], basis[1])
	case r.has("when"):
		var all moments
		for _, item := range r.items("when") {
			if named, ok := whens.Lookup(item); ok {
				item = named
			}
			m, err := parseMoment(item)
			r.fail("when", err)
			all = append(all, m)
			basis = append(basis, value.Text(item))
		}
		j.calendar = all
	}

	r.fail(used[0], err)
	return basis
}

func (r *reader) moment(key string) *moment {
	if !r.has(key) {
		return nil
	}
	m, err := parseMoment(r.options.At(key))
	r.fail(key, err)
	return m
}

func (r *reader) window(key string) *window {
	if !r.flag(key, false) {
		return nil
	}

	bounds := r.dict(key)
	if bounds == nil {
		return nil
	}

	w, err := parseWindow(bounds)
	r.fail(key, err)
	return w
}

// explicit reads a list of {time, time_fmt}.
func (r *reader) explicit(key string) (times []*moment) {
	for _, item := range r.items(key) {
		m, err := parseExplicit(item)
		r.fail(key, err)
		times = append(times, m)
	}
	return times
}

func parseExplicit(item value.Value) (*moment, error) {
	entry, ok := item.(*value.Dict)
	if !ok {
		return parseFormatted(value.Text(item), "")
	}
	format, _ := entry.At("time_fmt").(value.Str)
	return parseFormatted(value.Text(entry.At("time")), string(format))
}
