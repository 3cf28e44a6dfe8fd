package test_test

import (
	"testing"

	"github.com/brinemesh/brine/internal/builtin/statetest"
)

// These states only report, so every real run gives the same.
func TestEachStateReportsAndTouchesNothing(t *testing.T) {
	const madeUp = "{'testing': {'old': 'Unchanged', 'new': 'Something pretended to change'}}"
	s := statetest.New(t, "")
	for _, each := range []struct{ state, underTest, result, changes string }{
		{"test.nop", "True", "True", "{}"},
		{"test.succeed_without_changes", "True", "True", "{}"},
		{"test.succeed_with_changes", "None", "True", madeUp},
		{"test.fail_without_changes", "False", "False", "{}"},
		{"test.fail_with_changes", "None", "False", madeUp},
		{"test.configurable_test_state", "None", "True", madeUp},
		{"{test.configurable_test_state: [changes: false, result: false]}", "True", "False", "{}"},
		{"{test.show_notification: [text: hello]}", "True", "True", "{}"},
		{"{test.check_pillar: [present: port]}", "False", "False", "{}"},
	} {
		sls := "it: " + each.state
		for i, want := range []string{each.underTest, each.result, each.result} {
			if got := s.Untouched(sls, i == 0); got.Result != want || got.Changes != each.changes {
				t.Errorf("%s, run %d: got %+v, want %s with %s", sls, i+1, got, want, each.changes)
			}
		}
	}
}

func TestBadArgumentsAreNamed(t *testing.T) {
	s := statetest.New(t, "")
	s.Refuse("it: {test.configurable_test_state: [result: perhaps]}", "True, False or Random")
	s.Refuse("it: test.show_notification", "'text' is missing")
	s.Refuse("it: test.check_pillar", "no pillar key")
}
