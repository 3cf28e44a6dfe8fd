package chaos

import (
	"fmt"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/protocol/jobs"
)

// history is all that is known of a run. A job is known by its token, which is also what it writes.
type history struct {
	submissions map[string]submission
	reports     map[string]*jobs.Report
	// starts counts the side effects.
	starts map[run]int
	// followed is what one reader saw as it happened, and replayed what another saw afterwards.
	followed, replayed reading
	// mayFail holds the agents on which a fault may make a job fail, and cloned those that had a clone for a time.
	mayFail, cloned map[string]bool
	// healed is the token of a job that was submitted after the last fault.
	healed string
}

// run is one job on one agent.
type run struct{ token, agent string }

// answer is what a client was told of a submission.
type answer string

const (
	accepted answer = "accepted"
	refused  answer = "refused"
	unsure   answer = "unsure"
)

type submission struct {
	id        jobs.ID
	answer    answer
	agents    []string
	cancelled bool
	// bulk is what the job prints before its token.
	bulk string
}

// reading holds the events that a reader got.
type reading struct {
	jobs    map[string][]jobs.ID
	returns map[run]int
}

func newReading() reading { return reading{map[string][]jobs.ID{}, map[run]int{}} }

// figures are named counts, for people.
type figures map[string]int

// rule names a way to break a promise.
type rule string

// These cannot be put right.
const (
	startedTwice   rule = "a job started twice on an agent"
	ranRegardless  rule = "an undelivered or cancelled job ran"
	refusedButMade rule = "a refused submission made a job"
	wrongJob       rule = "a submission made a job other than the one it asked for"
	readTwice      rule = "an event was read twice"
	wrongReturn    rule = "a return does not match what ran"
)

// These hold for a while of work that is still going on.
const (
	notStored  rule = "an accepted submission is not stored"
	noOutcome  rule = "a target has no outcome"
	returnLost rule = "a job ran, and its return is not stored"
	notRead    rule = "a reader disagrees with the store"
	notHealed  rule = "an agent takes no job after the last fault"
)

type violation struct {
	rule   rule
	detail string
}

// anyFinal reports whether there is a violation that waiting will not mend.
func anyFinal(violations []violation) bool {
	return slices.ContainsFunc(violations, func(v violation) bool {
		return !slices.Contains([]rule{notStored, noOutcome, returnLost, notRead, notHealed}, v.rule)
	})
}

type checker struct {
	history
	found []violation
}

func (c *checker) unless(holds bool, broken rule, format string, args ...any) {
	if !holds {
		c.found = append(c.found, violation{broken, fmt.Sprintf(format, args...)})
	}
}

// check returns the promises that the history breaks.
func (h history) check() []violation {
	c := &checker{history: h}
	for token, s := range h.submissions {
		c.checkSubmission(token, s)
	}

	for r, count := range h.starts {
		outcome := h.outcome(r)
		c.unless(count <= 1, startedTwice, "%v, %d times", r, count)
		c.unless(outcome != jobs.Undelivered && outcome != jobs.Cancelled, ranRegardless, "%v is %s", r, outcome)
		c.unless(h.accountedFor(r), returnLost, "%v is %q", r, outcome)
		c.unless(h.submissions[r.token].answer != refused, refusedButMade, "%v ran", r)
	}

	c.checkReading("the reader that followed", h.followed)
	c.checkReading("the replay", h.replayed)
	slices.SortFunc(c.found, func(a, b violation) int { return strings.Compare(a.detail, b.detail) })
	return c.found
}

// accountedFor reports whether a run has returned. One that was destroyed with a clone's disk may be lost instead.
func (h history) accountedFor(r run) bool {
	outcome := h.outcome(r)
	return outcome == jobs.Returned || outcome == jobs.Lost && h.cloned[r.agent]
}

// outcome returns an empty text for a run that the store knows nothing of.
func (h history) outcome(r run) jobs.Outcome {
	if report := h.reports[r.token]; report != nil {
		if i := slices.IndexFunc(report.Results, func(result jobs.Result) bool { return result.Agent == r.agent }); i >= 0 {
			return report.Results[i].Outcome
		}
	}
	return ""
}

func (c *checker) checkSubmission(token string, s submission) {
	report := c.reports[token]
	if report == nil {
		c.unless(s.answer != accepted, notStored, "%s, as %s", token, s.id)
		return
	}

	c.unless(s.answer != refused, refusedButMade, "%s is stored as %s", token, report.Job.ID)
	c.unless(s.answer == refused || report.Job.ID == s.id && slices.Equal(report.Job.Targets, slices.Sorted(slices.Values(s.agents))),
		wrongJob, "%s is %s on %v, not %s on %v", token, report.Job.ID, report.Job.Targets, s.id, s.agents)
	c.unless(report.Done, noOutcome, "%s (%s) is not done", token, report.Job.ID)
	for _, result := range report.Results {
		r := run{token, result.Agent}
		switch {
		case result.Outcome != jobs.Returned:
			c.unless(result.Outcome != jobs.Pending && result.Reason != "", noOutcome, "%v is %s, because %q", r, result.Outcome, result.Reason)
			c.unless(result.Outcome != jobs.Cancelled || s.cancelled, wrongReturn, "%v is cancelled, and nobody asked for that", r)
		case result.Succeeded():
			c.unless(c.starts[r] > 0 && result.Value.String() == s.bulk+token+" "+r.agent, wrongReturn,
				"%v started %d times and returned %.200q", r, c.starts[r], result.Value.String())
		default:
			c.unless(s.cancelled || c.mayFail[r.agent], wrongReturn, "%v failed for no reason: %s", r, result.Value)
		}
		c.unless(token != c.healed || result.Succeeded(), notHealed, "%v is %s: %s", r, result.Outcome, result.Reason)
	}
}

func (c *checker) checkReading(reader string, got reading) {
	for token, ids := range got.jobs {
		c.unless(len(ids) <= 1, readTwice, "%s got %s as %v", reader, token, ids)
		c.unless(c.reports[token] != nil, notRead, "%s got %s, which is not stored", reader, token)
	}

	for r, count := range got.returns {
		c.unless(count <= 1, readTwice, "%s got the return of %v %d times", reader, r, count)
		c.unless(c.outcome(r) == jobs.Returned, notRead, "%s got a return of %v, which is %q", reader, r, c.outcome(r))
	}

	for token, report := range c.reports {
		c.unless(len(got.jobs[token]) > 0, notRead, "%s missed %s", reader, token)
		for _, result := range report.Results {
			r := run{token, result.Agent}
			c.unless(result.Outcome != jobs.Returned || got.returns[r] > 0, notRead, "%s missed the return of %v", reader, r)
		}
	}
}

func (h history) figures() figures {
	counts := figures{"jobs stored": len(h.reports), "side effects": len(h.starts)}
	for token, s := range h.submissions {
		counts["submissions "+string(s.answer)]++
		if s.answer == unsure && h.reports[token] != nil {
			counts["submissions unsure, and stored"]++
		}
	}

	for _, report := range h.reports {
		for _, result := range report.Results {
			counts["targets "+string(result.Outcome)]++
			if result.Outcome == jobs.Returned && !result.Succeeded() {
				counts["targets returned, as failed"]++
			}
		}
	}
	return counts
}
