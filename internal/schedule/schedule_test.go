package schedule

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"

	"pgregory.net/rapid"

	"github.com/brinemesh/brine/internal/lang/proptest"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/lang/yaml"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func dict(text string) *value.Dict {
	d, _ := must(yaml.Load("{" + text + "}")).(*value.Dict)
	return d
}

func newJob(options string) *Job {
	book := &Book{Whens: dict(`tea: "Friday 4pm"`)}
	return must(book.Parse("job", dict("function: f, "+options)))
}

// at reads a time in New York, whose clocks go forward on 2026-03-08 and back on 2026-11-01.
func at(text string) time.Time {
	return must(time.ParseInLocation("2006-01-02 15:04", text, must(time.LoadLocation("America/New_York"))))
}

// daemon steps a job by a clock of its own, and notes each run.
type daemon struct {
	job          *Job
	mark         Mark
	now, upSince time.Time
	running      int
	runs         []string
}

func (d *daemon) step() (ran bool) {
	mark, verdict := d.job.Step(d.mark, Circumstances{Now: d.now, UpSince: d.upSince, Running: func() int { return d.running }})
	if !mark.Same(d.mark) { // it must do with what a file keeps
		d.mark = Mark{}
		must(0, json.Unmarshal(must(json.Marshal(mark)), &d.mark))
	}
	if verdict.Function != "" {
		d.runs = append(d.runs, strings.TrimSuffix(d.now.Format("01-02 15:04")+" "+verdict.Function, " f"))
	}
	return verdict.Function != ""
}

func (d *daemon) pass(length time.Duration) {
	for end := d.now.Add(length); ; d.now = d.now.Add(time.Minute) {
		d.step()
		if !d.now.Before(end) {
			return
		}
	}
}

func (d *daemon) expect(t *testing.T, want string) {
	t.Helper()
	if got := strings.Join(d.runs, ", "); got != want {
		t.Errorf("it ran at\n%s\nnot\n%s", got, want)
	}
}

func TestWhenJobsRun(t *testing.T) {
	const monday, spring, autumn = "2026-06-01 00:00", "2026-03-07 12:00", "2026-10-31 12:00"
	for _, c := range []struct {
		options, from string
		hours         int
		want          string
	}{
		{"hours: 1, minutes: 30", monday, 4, "06-01 01:30, 06-01 03:00"},
		{"days: 1, run_on_start: true", monday, 25, "06-01 00:00, 06-02 00:00"},
		{"hours: 1, enabled: false, run_on_start: true", monday, 3, ""},
		{"hours: 1, splay: {start: 600, end: 600}", monday, 3, "06-01 01:10, 06-01 02:20"},
		{"when: '5:00pm'", monday, 48, "06-01 17:00, 06-02 17:00"},
		{"when: [Tuesday 5:00pm, Monday 3am, tea]", monday, 8 * 24, "06-01 03:00, 06-02 17:00, 06-05 16:00, 06-08 03:00"},
		{"when: ['2026-05-31 10:00', 'June 2, 2026 10:00']", monday, 96, "06-02 10:00"},
		{"once: '2026-06-01T02:00:00'", monday, 48, "06-01 02:00"},
		{"once: '01/06/2026 02.30', once_fmt: '%d/%m/%Y %H.%M'", monday, 48, "06-01 02:30"},
		{"once: '2026-05-31T23:59:00'", monday, 1, ""},
		{"cron: '*/20 1 * * *'", monday, 3, "06-01 01:00, 06-01 01:20, 06-01 01:40"},
		{"cron: '0 9 2 * 7'", monday, 7 * 24, "06-02 09:00, 06-07 09:00"},
		{"cron: '0 9 L * *'", "2026-06-29 00:00", 72, "06-30 09:00"},
		{"cron: '0 9 * * tue#1'", monday, 9 * 24, "06-02 09:00"},
		{"cron: '@daily', splay: {start: 1200, end: 1200}", monday, 49, "06-02 00:20, 06-03 00:20"},
		{"cron: '0 * * * *', range: {start: 2am, end: 3am}", monday, 27, "06-01 02:00, 06-01 03:00, 06-02 02:00, 06-02 03:00"},
		{"cron: '0 * * * *', range: {start: 2am, end: 3am, invert: true}", monday, 4, "06-01 01:00, 06-01 04:00"},
		{"cron: '0 */2 * * *', range: {start: 11pm, end: 3am}", monday, 25, "06-01 02:00, 06-02 00:00"},
		{"cron: '0 12 * * *', range: {start: Friday 5pm, end: Monday 8am}", monday, 8 * 24, "06-06 12:00, 06-07 12:00"},
		{"hours: 24, range: {start: 8am, end: 5pm}", monday, 60, "06-02 08:00, 06-03 08:00"},
		{"hours: 1, skip_during_range: {start: '1:30', end: '3:30'}", monday, 4, "06-01 01:00, 06-01 04:00"},
		{"hours: 1, skip_during_range: {start: '1:30', end: '3:30'}, run_after_skip_range: true", monday, 4, "06-01 01:00, 06-01 03:31, 06-01 04:00"},
		{"hours: 1, skip_during_range: {start: '1:30', end: '2:30'}, skip_function: g", monday, 3, "06-01 01:00, 06-01 02:00 g, 06-01 03:00"},
		{"hours: 1, after: '2026-06-01 01:30', until: '6/1/2026 4am'", monday, 6, "06-01 02:00, 06-01 03:00"},
		{"cron: '0 * * * *', skip_explicit: [{time: '2026-06-01T02:00:00'}], run_explicit: [{time: '2026-06-01T02:45:00'}]", monday, 3, "06-01 01:00, 06-01 02:45, 06-01 03:00"},
		{"cron: '30 2 * * *'", spring, 48, "03-08 03:00, 03-09 02:30"},
		{"when: ['2:10am', '2:40am', 3am]", spring, 24, "03-08 03:00"},
		{"cron: '30 1 * * *'", autumn, 48, "11-01 01:30, 11-02 01:30"},
		{"when: '1:30am'", autumn, 48, "11-01 01:30, 11-02 01:30"},
		{"days: 1", autumn, 25, "11-01 11:00"},
	} {
		t.Run(c.options, func(t *testing.T) {
			d := &daemon{job: newJob(c.options), now: at(c.from)}
			d.pass(time.Duration(c.hours) * time.Hour)
			d.expect(t, c.want)
		})
	}
}

func TestClockJumps(t *testing.T) {
	for name, c := range map[string]struct {
		options string
		// The clock runs for two hours from each of these.
		from []string
		want string
	}{
		"back over a run":     {"when: 1am", []string{"2026-06-01 00:00", "2026-06-01 00:00", "2026-06-02 00:00"}, "06-01 01:00, 06-02 01:00"},
		"back over once":      {"once: '2026-06-01T01:00:00'", []string{"2026-06-01 00:00", "2026-06-01 00:00"}, "06-01 01:00"},
		"back, on interval":   {"minutes: 90", []string{"2026-06-01 00:00", "2026-05-01 00:00"}, "06-01 01:30, 05-01 01:30"},
		"ahead, on interval":  {"minutes: 90", []string{"2026-06-01 00:00", "2026-07-01 00:00"}, "06-01 01:30, 07-01 00:00, 07-01 01:30"},
		"ahead, a bit late":   {"when: 3am", []string{"2026-06-01 00:00", "2026-06-01 03:04"}, "06-01 03:04"},
		"ahead, too late":     {"when: 3am", []string{"2026-06-01 00:00", "2026-06-01 03:06", "2026-06-02 02:00"}, "06-02 03:00"},
		"a wrong year, fixed": {"cron: 0 1 * * *", []string{"2026-06-01 00:00", "2036-01-01 00:00", "2026-06-01 00:00", "2026-06-02 00:00"}, "06-01 01:00, 01-01 01:00, 06-02 01:00"},
	} {
		t.Run(name, func(t *testing.T) {
			d := &daemon{job: newJob(c.options)}
			for _, from := range c.from {
				d.now = at(from)
				d.pass(2 * time.Hour)
			}
			d.expect(t, c.want)
		})
	}
}

func TestRestartsAndEdits(t *testing.T) {
	d := &daemon{job: newJob("hours: 1, run_on_start: true"), now: at("2026-06-01 00:00")}
	d.pass(30 * time.Minute)
	d.job = newJob("minutes: 60, run_on_start: true, args: [changed]")
	d.pass(40 * time.Minute)
	d.upSince = d.now
	d.pass(70 * time.Minute)
	d.job = newJob("minutes: 10")
	d.pass(10 * time.Minute)
	d.running = 1
	d.pass(10 * time.Minute)
	d.job = newJob("minutes: 10, maxrunning: 2")
	d.pass(10 * time.Minute)
	d.expect(t, "06-01 00:00, 06-01 01:00, 06-01 01:10, 06-01 02:10, 06-01 02:30, 06-01 02:50")
}

func TestNoSlotRunsTwice(t *testing.T) {
	proptest.Check(t, func(t *rapid.T) {
		zone := must(time.LoadLocation(rapid.SampledFrom([]string{"America/New_York", "Australia/Lord_Howe", "America/Havana", "UTC"}).Draw(t, "zone")))
		options := rapid.SampledFrom([]string{"cron: '*/15 * * * *'", "cron: '30 0-2 * * *'", "when: [12am, '1:45am', Sunday 2:15am]"}).Draw(t, "options")
		splay := rapid.SampledFrom([]int{0, 300}).Draw(t, "splay")
		day := rapid.SampledFrom([]string{"2026-03-07", "2026-04-04", "2026-10-03", "2026-10-31"}).Draw(t, "day")
		d := &daemon{job: newJob(fmt.Sprintf("%s, splay: %d", options, splay)), now: at(day + " 20:00").In(zone)}
		if zone.String() == "Australia/Lord_Howe" {
			d.now = d.now.Add(-15 * time.Hour)
		}

		ran := map[time.Time]bool{}
		for _, jump := range rapid.SliceOfN(rapid.IntRange(-300, 300), 1, 20).Draw(t, "jumps") {
			d.now = d.now.Add(time.Duration(jump) * time.Minute)
			for range 120 {
				d.now = d.now.Add(time.Minute)
				if slot := d.mark.Slot.In(zone); d.step() {
					if late := d.now.Sub(slot); ran[wall(slot)] || late < 0 || late > Grace+time.Duration(splay)*time.Second {
						t.Fatalf("the run for %v came at %v, after %v", slot, d.now, d.runs)
					}
					ran[wall(slot)] = true
				}
			}
		}
	})
}

func TestSplayFillsItsBounds(t *testing.T) {
	for options, want := range map[string][]int{"splay: 3": {1, 2, 3}, "splay: {start: 4, end: 5}": {4, 5}} {
		job, now := newJob("hours: 1, "+options), at("2026-06-01 00:00")
		var seen []int
		for range 500 {
			seen = append(seen, int(job.Plan(Mark{}, now).Due().Sub(now).Seconds())-3600)
		}
		slices.Sort(seen)
		if !slices.Equal(slices.Compact(seen), want) {
			t.Errorf("%s gave other delays than %v", options, want)
		}
	}
}

func TestTimesAreRead(t *testing.T) {
	for text, want := range map[string]string{
		"12am": "06-02 00:00:00", "12:30 P.M.": "06-01 12:30:00", "17:00:09": "06-01 17:00:09", "wed": "06-03 00:00:00",
		"Thursday at 5 pm": "06-04 17:00:00", "2026-07-04T08:09:10": "07-04 08:09:10", "2026-07-04T08:00:00Z": "07-04 04:00:00",
		"2026/07/04 08:00 +02:00": "07-04 02:00:00", "7/4/2026": "07-04 00:00:00", "14/7/2026 1pm": "07-14 13:00:00",
		"4th of July 9am": "07-04 09:00:00", "Sat, 04 Jul 2026 10:00:00": "07-04 10:00:00", "Sept 3 10:00": "09-03 10:00:00",
		"15th 6am": "06-15 06:00:00", "Feb 29": "02-29 00:00:00",
		"": "", "noonish": "", "25:00": "", "13pm": "", "2026-02-30": "", "2026-13-01": "", "5pm 6pm": "", "Monday Tuesday": "", "5pm EST": "",
	} {
		got := ""
		if m, err := parseMoment(value.Str(text)); err == nil {
			got = m.next(at("2026-06-01 00:00")).Format("01-02 15:04:05")
		}
		if got != want {
			t.Errorf("%q comes next at %q, not %q", text, got, want)
		}
	}
}

func TestBadJobsAreNamedAndSpareTheOthers(t *testing.T) {
	for options, want := range map[string]string{
		"function: null": "function: is required", "seconds: -1": "seconds: must be", "days: .inf": "days: must be", "hours: soon": "hours: must be",
		"hours: 1, cron: '* * * * *'": "cron: cannot be used together with hours", "when: 5pm, once: x": "when: cannot be used together with once",
		"cron: '61 * * * *'": "cron: ", "cron: '* *'": "has 2 fields", "cron: 5": "must be text", "when: 17:00": "quotes", "once: today": "does not fit",
		"splay: {start: 5, end: 1}": "ends before", "range: {start: 5pm}": "needs a start and an end", "range: 5pm": "must be a dictionary",
		"range: {start: '2026-01-02', end: '2026-01-01'}": "must end after", "until: never": "until: ", "kwargs: [a]": "kwargs: must be",
		"skip_explicit: [{time: x}]": "skip_explicit: ",
	} {
		book := &Book{Settings: dict("good: {function: f}").Set("bad", dict("function: f").Update(dict(options)))}
		if jobs, faults := book.Jobs(); len(jobs) != 1 || len(faults) != 1 || !strings.Contains(faults[0].Error(), want) {
			t.Errorf("%s: %d jobs, and the faults %v lack %q", options, len(jobs), faults, want)
		}
	}
}

func TestBookLayers(t *testing.T) {
	book := &Book{
		Pillar:   dict("a: {function: pillar}, b: {function: pillar}"),
		Settings: dict("b: {function: settings}, c: {function: settings}, __mine_interval: {function: mine.update}"),
	}

	expect := func(want string) {
		t.Helper()
		jobs, _ := book.Jobs()
		var got []string
		for _, job := range jobs {
			got = append(got, fmt.Sprint(job.Name, " ", job.Function, " ", job.Enabled))
		}

		if strings.Join(got, ", ") != want {
			t.Errorf("the jobs are %q, not %q", got, want)
		}
	}

	expect("a pillar true, b settings true, c settings true")
	book.Put("b", dict("function: settings, enabled: false"), true)
	book.Put("d", dict("function: new"), false)
	book.Delete("c", true)
	expect("a pillar true, b settings false, d new true")
	book.Put("b", dict("function: settings, enabled: true"), true)
	if book.Saved.Len() > 0 {
		t.Errorf("saved: %s", value.Repr(book.Saved))
	}

	book.Put("enabled", value.False, false)
	book.Save()
	book.Unsaved = nil
	expect("a pillar false, b settings false, c settings false, d new false")
}
