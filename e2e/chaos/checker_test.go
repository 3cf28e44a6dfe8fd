package chaos

import (
	"slices"
	"testing"

	"github.com/brinemesh/brine/internal/protocol/jobs"
)

// soundHistory has each answer and each outcome, and breaks no promise.
func soundHistory() history {
	agents := []string{"a", "b", "c", "d", "e"}
	read := func() reading {
		return reading{map[string][]jobs.ID{"one": {"1"}}, map[run]int{{"one", "a"}: 1, {"one", "b"}: 1}}
	}
	return history{
		submissions: map[string]submission{
			"one": {id: "1", answer: accepted, agents: agents, cancelled: true}, "two": {answer: refused}, "three": {id: "3", answer: unsure},
		},
		reports: map[string]*jobs.Report{"one": {Job: &jobs.Job{ID: "1", Targets: agents}, Done: true, Results: []jobs.Result{
			{Agent: "a", Outcome: jobs.Returned, Value: jobs.Text("one a")},
			{Agent: "b", Outcome: jobs.Returned, Value: jobs.Text("killed"), Retcode: 1},
			{Agent: "c", Outcome: jobs.Undelivered, Reason: "offline"},
			{Agent: "d", Outcome: jobs.Cancelled, Reason: "cancelled"},
			{Agent: "e", Outcome: jobs.Lost, Reason: "no word"},
		}}},
		starts:   map[run]int{{"one", "a"}: 1, {"one", "b"}: 1},
		followed: read(), replayed: read(),
	}
}

func TestCheckerPassesASoundHistory(t *testing.T) {
	if found := soundHistory().check(); len(found) > 0 {
		t.Error(found)
	}
}

func TestCheckerFindsEachViolation(t *testing.T) {
	resubmit := func(h *history, edit func(*submission)) {
		s := h.submissions["one"]
		edit(&s)
		h.submissions["one"] = s
	}

	for name, c := range map[string]struct {
		want  rule
		final bool
		spoil func(*history)
	}{
		"second start":       {startedTwice, true, func(h *history) { h.starts[run{"one", "a"}]++ }},
		"undelivered ran":    {ranRegardless, true, func(h *history) { h.starts[run{"one", "c"}]++ }},
		"cancelled ran":      {ranRegardless, true, func(h *history) { h.starts[run{"one", "d"}]++ }},
		"lost ran":           {returnLost, false, func(h *history) { h.starts[run{"one", "e"}]++ }},
		"bystander ran":      {returnLost, false, func(h *history) { h.starts[run{"one", "z"}]++ }},
		"unstored ran":       {returnLost, false, func(h *history) { h.starts[run{"three", "a"}]++ }},
		"refused ran":        {refusedButMade, true, func(h *history) { h.starts[run{"two", "a"}]++ }},
		"refused stored":     {refusedButMade, true, func(h *history) { resubmit(h, func(s *submission) { s.answer = refused }) }},
		"accepted missing":   {notStored, false, func(h *history) { h.submissions["four"] = submission{id: "4", answer: accepted} }},
		"other id":           {wrongJob, true, func(h *history) { h.reports["one"].Job.ID = "9" }},
		"target dropped":     {wrongJob, true, func(h *history) { resubmit(h, func(s *submission) { s.agents = append(s.agents, "f") }) }},
		"pending":            {noOutcome, false, func(h *history) { h.reports["one"].Results[4].Outcome = jobs.Pending }},
		"no reason":          {noOutcome, false, func(h *history) { h.reports["one"].Results[2].Reason = "" }},
		"not done":           {noOutcome, false, func(h *history) { h.reports["one"].Done = false }},
		"another's return":   {wrongReturn, true, func(h *history) { h.reports["one"].Results[0].Value = jobs.Text("one b") }},
		"return without run": {wrongReturn, true, func(h *history) { delete(h.starts, run{"one", "a"}) }},
		"baseless failure": {wrongReturn, true, func(h *history) {
			h.reports["one"].Results[3].Outcome = jobs.Undelivered
			resubmit(h, func(s *submission) { s.cancelled = false })
		}},
		"baseless cancellation": {wrongReturn, true, func(h *history) {
			h.mayFail = map[string]bool{"b": true}
			resubmit(h, func(s *submission) { s.cancelled = false })
		}},
		"bulk left out": {wrongReturn, true, func(h *history) { resubmit(h, func(s *submission) { s.bulk = "text" }) }},
		"clone ran regardless": {ranRegardless, true, func(h *history) {
			h.cloned = map[string]bool{"c": true}
			h.starts[run{"one", "c"}]++
		}},
		"followed twice":    {readTwice, true, func(h *history) { h.followed.returns[run{"one", "a"}]++ }},
		"replayed twice":    {readTwice, true, func(h *history) { h.replayed.returns[run{"one", "a"}]++ }},
		"two jobs":          {readTwice, true, func(h *history) { h.replayed.jobs["one"] = []jobs.ID{"1", "2"} }},
		"follower's gap":    {notRead, false, func(h *history) { delete(h.followed.returns, run{"one", "b"}) }},
		"replay's gap":      {notRead, false, func(h *history) { delete(h.replayed.returns, run{"one", "b"}) }},
		"job missed":        {notRead, false, func(h *history) { delete(h.followed.jobs, "one") }},
		"job rolled back":   {notRead, false, func(h *history) { h.followed.jobs["three"] = []jobs.ID{"3"} }},
		"return taken back": {notRead, false, func(h *history) { h.followed.returns[run{"one", "e"}]++ }},
		"agent stays away":  {notHealed, false, func(h *history) { h.healed = "one" }},
	} {
		t.Run(name, func(t *testing.T) {
			h := soundHistory()
			c.spoil(&h)
			found := h.check()
			if !slices.ContainsFunc(found, func(v violation) bool { return v.rule == c.want }) || anyFinal(found) != c.final {
				t.Errorf("want %q (final: %v), got %v", c.want, c.final, found)
			}
		})
	}
}

func TestFiguresCountAnswersAndOutcomes(t *testing.T) {
	got := soundHistory().figures()
	for name, want := range (figures{"side effects": 2, "submissions unsure": 1, "targets returned": 2, "targets returned, as failed": 1, "targets lost": 1}) {
		if got[name] != want {
			t.Errorf("%s: got %d, want %d", name, got[name], want)
		}
	}
}
