package schedule

import (
	"math/rand/v2"
	"reflect"
	"slices"
	"time"
)

const (
	// Grace is how late a run may start that is due at a time of day. After that it is missed.
	Grace = 5 * time.Minute
	// maxSpans bounds the stretches of time that a Mark tells apart.
	maxSpans = 8
)

// Mark is what must be remembered of a job between steps. The zero Mark is a new job's.
type Mark struct {
	// Timing identifies the options from which Slot was planned, at the time Planned.
	Timing  string    `json:"timing"`
	Planned time.Time `json:"planned"`
	// Slot is the time of the next run before its splay, or zero if there is none.
	Slot  time.Time     `json:"slot,omitzero"`
	Splay time.Duration `json:"splay,omitempty"`
	// Spent holds the stretches of the calendar whose slots have had their turn. A
	// clock that is set back repeats none, and one that was far ahead blocks no others.
	Spent []Span `json:"spent,omitempty"`
	// Explicit is the time up to which run_explicit has been acted on.
	Explicit time.Time `json:"explicit"`
	// Owed is set while a run waits for the end of skip_during_range.
	Owed bool `json:"owed,omitempty"`
	// Started is when run_on_start was last acted on.
	Started time.Time `json:"started,omitzero"`
	// LastRun is when the job last started, and Skipped why its last turn passed without a run, if it did.
	LastRun time.Time `json:"last_run,omitzero"`
	Skipped string    `json:"skipped,omitempty"`
}

// Span is a stretch of time, with both ends.
type Span struct {
	From time.Time `json:"from"`
	To   time.Time `json:"to"`
}

// Due returns the time of the next run, or the zero time.
func (m Mark) Due() time.Time {
	if m.Slot.IsZero() {
		return m.Slot
	}
	return m.Slot.Add(m.Splay)
}

// Same reports whether a step has left the mark as it was.
func (m Mark) Same(stepped Mark) bool { return reflect.DeepEqual(m, stepped) }

// Circumstances are what a step depends on beside the job and its mark.
type Circumstances struct {
	Now time.Time
	// UpSince is when the daemon started, for run_on_start.
	UpSince time.Time
	// Running counts the job's unfinished runs. It is called only if a run is due.
	Running func() int
	// BesideSalt says that Salt runs the same schedule, so a run that is due is left to it.
	BesideSalt bool
}

// Verdict is what a step decided. It is the zero Verdict if nothing was due.
type Verdict struct {
	// Function is to be started now, if it is not empty.
	Function string
	// Skipped says why not, by Salt's names and Missed.
	Skipped string
}

// The reasons to skip a run that deserve a warning.
const (
	Missed     = "missed"
	MaxRunning = "maxrunning"
)

const (
	skipDisabled    = "disabled"
	skipNotInRange  = "not_in_range"
	skipInSkipRange = "in_skip_range"
	skipBesideSalt  = "beside_salt"
	skipExplicit    = "skip_explicit"
	skipUntil       = "until_passed"
	skipAfter       = "after_not_passed"
)

// Step decides whether the job runs now. However many of its times have passed, it runs once at most.
func (j *Job) Step(m Mark, c Circumstances) (Mark, Verdict) {
	now := c.Now.Round(0)
	m = j.Plan(m, now)
	var verdict Verdict

	// Of several reasons to run, one that is not ruled out wins.
	consider := func(v Verdict) {
		if verdict.Function == "" {
			verdict = v
		}
	}

	if j.runOnStart && j.Enabled && (m.Started.IsZero() || m.Started.Before(c.UpSince)) {
		verdict = Verdict{Function: j.Function}
		// With a clock that was set back, now alone would leave this start unanswered for the next step too.
		m.Started = slices.MaxFunc([]time.Time{now, c.UpSince.Round(0)}, time.Time.Compare)
		if j.interval > 0 {
			m = j.planFrom(m, now)
		}
	}
	extra := moments(j.extraTimes).next(m.Explicit.In(now.Location()))
	if !extra.IsZero() && !extra.After(now) {
		m.Explicit = now
		consider(j.judge(now, now.Sub(extra) > Grace, extra))
	}

	if due := m.Due(); !due.IsZero() && !due.After(now) {
		missed := j.calendar != nil && now.Sub(due) > Grace
		v := j.judge(now, missed, due, m.Slot)
		// An interval that ends outside the range waits for it: a daily one might never fall inside.
		if j.interval == 0 || v.Skipped != skipNotInRange {
			m = j.advance(m, now, missed)
			if j.runAfterSkip && !missed && j.inSkipRange(now) {
				m.Owed = true
			}
			consider(v)
		}
	}

	if m.Owed && !j.inSkipRange(now) {
		m.Owed = false
		consider(j.judge(now, false))
	}
	if verdict.Function != "" && c.BesideSalt {
		verdict = Verdict{Skipped: skipBesideSalt}
	}
	return j.conclude(m, verdict, now, c.Running)
}

func (j *Job) inSkipRange(t time.Time) bool { return j.skipDuring != nil && j.skipDuring.holds(t) }

// Demand decides on a run that a user has asked for, which only maxrunning rules out.
func (j *Job) Demand(m Mark, c Circumstances) (Mark, Verdict) {
	return j.conclude(m, Verdict{Function: j.Function}, c.Now.Round(0), c.Running)
}

// conclude applies maxrunning, and notes the outcome in the mark.
func (j *Job) conclude(m Mark, verdict Verdict, now time.Time, running func() int) (Mark, Verdict) {
	if verdict.Function != "" && j.MaxRunning > 0 && running() >= j.MaxRunning {
		verdict = Verdict{Skipped: MaxRunning}
	}
	if verdict.Function != "" {
		m.LastRun, m.Skipped = now, ""
	} else if verdict.Skipped != "" {
		m.Skipped = verdict.Skipped
	}
	return m, verdict
}

// Plan returns the mark with a slot that fits the job's options and the clock. It uses up no turn.
func (j *Job) Plan(m Mark, now time.Time) Mark {
	now = now.Round(0)
	if m.Explicit.IsZero() {
		m.Explicit = now
	}
	if m.Timing != j.timing {
		m.Timing, m.Spent = j.timing, nil
		return j.planFrom(m, now)
	}

	// The slack allows for controllers whose clocks differ a little.
	if now.Before(m.Planned.Add(-time.Second)) {
		return j.planFrom(m, now)
	}
	if m.Splay < j.leastSplay || m.Splay > j.mostSplay {
		m.Splay = j.drawSplay()
	}
	return m
}

// drawSplay returns a random whole number of seconds within the job's splay.
func (j *Job) drawSplay() time.Duration {
	seconds := int((j.mostSplay - j.leastSplay).Seconds())
	return j.leastSplay + time.Duration(rand.IntN(seconds+1))*time.Second
}

// planFrom gives the mark the first slot after t that has not had its turn.
func (j *Job) planFrom(m Mark, t time.Time) Mark {
	m.Planned, m.Slot = t, time.Time{}
	m.Splay = j.drawSplay()
	switch {
	case j.interval > 0:
		m.Slot = t.Add(j.interval)
	case j.calendar != nil:
		m.Slot = j.calendar.next(t)
		for _, spent := range m.Spent {
			if !m.Slot.Before(spent.From) && !m.Slot.After(spent.To) {
				m.Slot = j.calendar.next(spent.To.In(t.Location()))
			}
		}
	}

	return m
}

// advance uses up the slot that is due. One that was missed is not spent: the clock may be wrongly ahead.
func (j *Job) advance(m Mark, now time.Time, missed bool) Mark {
	if j.calendar != nil && !missed {
		m.Spent = j.spend(m.Spent, m.Slot.In(now.Location()))
	} else if now.Sub(m.Due()) < min(time.Second, j.interval/2) {
		now = m.Due() // so that small delays do not add up
	}
	return j.planFrom(m, now)
}

// spend returns new spans, in order, that hold the slot too.
func (j *Job) spend(spent []Span, slot time.Time) []Span {
	spent = slices.Clone(spent)
	at, _ := slices.BinarySearchFunc(spent, slot, func(s Span, t time.Time) int { return s.From.Compare(t) })
	if at > 0 && j.calendar.next(spent[at-1].To.In(slot.Location())).Equal(slot) {
		spent[at-1].To = slot
		return spent
	}
	spent = slices.Insert(spent, at, Span{slot, slot})
	if len(spent) > maxSpans {
		// The nearest two become one, which gives up the fewest slots.
		nearest := 0
		gap := func(i int) time.Duration { return spent[i+1].From.Sub(spent[i].To) }
		for i := range maxSpans {
			if gap(i) < gap(nearest) {
				nearest = i
			}
		}

		spent[nearest].To = spent[nearest+1].To
		spent = slices.Delete(spent, nearest+1, nearest+2)
	}

	return spent
}

// judge applies the options that rule out a run, which was meant for any of the times given.
func (j *Job) judge(now time.Time, missed bool, meant ...time.Time) Verdict {
	named := func(m *moment) bool {
		return slices.ContainsFunc(meant, func(t time.Time) bool { return t.Unix() == m.current(now).Unix() })
	}
	var reason string
	switch {
	case !j.Enabled:
		return Verdict{Skipped: skipDisabled}
	case missed:
		return Verdict{Skipped: Missed}
	case j.until != nil && !now.Before(j.until.current(now)):
		return Verdict{Skipped: skipUntil}
	case j.after != nil && now.Before(j.after.current(now)):
		return Verdict{Skipped: skipAfter}
	case j.during != nil && !j.during.holds(now):
		reason = skipNotInRange
	case j.inSkipRange(now):
		reason = skipInSkipRange
	case slices.ContainsFunc(j.skipTimes, named):
		reason = skipExplicit
	default:
		return Verdict{Function: j.Function}
	}

	if j.skipFunction != "" {
		return Verdict{Function: j.skipFunction}
	}
	return Verdict{Skipped: reason}
}

// Next returns when the job is next due, by its mark or by run_explicit, or the zero time.
// A time that skip_explicit names is still returned.
func (j *Job) Next(m Mark, now time.Time) time.Time {
	return Earliest(m.Due(), moments(j.extraTimes).next(now))
}
